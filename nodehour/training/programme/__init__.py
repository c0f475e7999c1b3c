"""Stages of training that run one after another on one reservation."""
