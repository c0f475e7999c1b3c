"""A summary as files."""
