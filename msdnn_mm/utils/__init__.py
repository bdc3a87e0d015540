"""Errors, files, text and threads. Needs no torch."""
