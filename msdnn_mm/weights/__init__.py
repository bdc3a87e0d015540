"""Opening model files without running code from them. Only checkpoints need torch."""
