"""Read a photo, find its faces and align them. Needs no torch."""
