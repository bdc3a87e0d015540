"""The HTTP service. It needs no torch."""
