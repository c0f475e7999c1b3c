"""Reinforcement learning: the time of a step that generates replies, scores them and trains on them."""
