"""Which lines should be edited? A witness shows where a fault appears, which is seldom where it was made."""
