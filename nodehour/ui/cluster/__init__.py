"""The parts of the Cluster page."""
