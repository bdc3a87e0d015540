"""Necks: from the stages of a backbone to one vector."""
