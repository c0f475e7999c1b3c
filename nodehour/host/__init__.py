"""Sizing the machines behind a deal, and listing their parts."""
