"""The lines, findings and tables of a programme of stages."""
