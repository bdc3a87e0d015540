"""Heads: from one vector to an age."""
