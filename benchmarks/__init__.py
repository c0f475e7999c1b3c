"""What `make bench` measures. docs/hosting.md gives the method."""
