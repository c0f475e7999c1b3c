"""The lines, findings and sentences of the encoding workload."""
