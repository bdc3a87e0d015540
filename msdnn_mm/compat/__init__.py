"""Workarounds for dependencies, and every use of MM's private names.

Each says which upstream fault it covers, and has a test.
"""
