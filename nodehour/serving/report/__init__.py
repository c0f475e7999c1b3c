"""A sized serving workload, put into lines, findings and tables."""
