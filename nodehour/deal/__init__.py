"""The deal as a whole: its options, what it rests on, and comparisons."""
