"""What a sized deal costs, where there is a price."""
