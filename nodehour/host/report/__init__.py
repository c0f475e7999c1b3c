"""A site, put into lines, findings and tables."""
