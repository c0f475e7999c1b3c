"""Reports that span the whole deal."""
