"""What lies round a sized deal: options, sensitivity, reverse questions and comparisons."""
