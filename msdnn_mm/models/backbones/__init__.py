"""Backbones that report their own stages, and the tapping of those that do not."""
