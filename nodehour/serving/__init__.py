"""Sizing a serving deployment."""
