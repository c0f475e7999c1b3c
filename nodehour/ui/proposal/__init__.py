"""The buyer's view."""
