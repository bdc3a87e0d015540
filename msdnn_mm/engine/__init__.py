"""The runner, its hooks, and grids of runs."""
