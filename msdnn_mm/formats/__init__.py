"""What we store, and how it is read back. Needs no torch."""
