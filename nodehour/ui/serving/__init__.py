"""The parts of the Serving page."""
