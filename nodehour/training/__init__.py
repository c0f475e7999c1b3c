"""Sizing a training run."""
