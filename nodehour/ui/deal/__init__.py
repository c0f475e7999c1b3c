"""The parts of the Deal page."""
