"""One replica and what it serves: its shape, memory, speed and capacity."""
