"""A sized training run, put into lines, findings and tables."""
