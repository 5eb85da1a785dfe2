"""From the checks' evidence to one score a row."""
