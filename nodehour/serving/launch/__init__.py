"""What starts a plan on a real engine, and what measures it: commands, and a Kubernetes manifest."""
