"""The bill of materials for a site: its rows, their prices, and the user's changes."""
