"""Reads rate cards and cloud price lists, in the layouts that people and tools keep them in."""
