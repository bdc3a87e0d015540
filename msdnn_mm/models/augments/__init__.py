"""Augmentations of a whole batch on its device, each image with its own random values.

Each takes and gives floats from 0 to 1 of shape (N, 3, H, W), in RGB, and never waits for a GPU.
"""
