"""One layout of a run over its GPUs: its memory and speed, and the search for the best."""
