"""Losses on ages in years."""
