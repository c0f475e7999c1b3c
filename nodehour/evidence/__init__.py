"""Fitting to public measurements, and scoring against them."""
