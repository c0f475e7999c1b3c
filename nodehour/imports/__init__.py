"""Readers of the files that a buyer brings: request logs and API price lists."""
