"""What a budget buys: how many of each server, and what they can do."""
