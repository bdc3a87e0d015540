"""Read a photo, find its faces and align them. Needs no torch."""

# Raise when detection or alignment changes, so that cached crops are made again.
VERSION = 2
