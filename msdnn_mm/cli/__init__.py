"""The ``msdnn`` command: argument parsing and printing only."""
