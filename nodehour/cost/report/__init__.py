"""An order, put into lines, findings and tables."""
