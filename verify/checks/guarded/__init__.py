"""How checks that see only transition systems, such as `bisim` and `hml`, are applied to parties with data."""
