"""The runner, its hooks, and checkpoint loading."""
