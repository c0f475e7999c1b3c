"""Altair charts. Each spec is built once and fed rows, because building one costs more than a whole rerun."""
