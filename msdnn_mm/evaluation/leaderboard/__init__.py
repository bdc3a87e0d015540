"""From saved predictions to tables, plots and a page."""
