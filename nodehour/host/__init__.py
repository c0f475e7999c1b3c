"""Sizing the machines behind a deployment."""
