"""Parties with guards, as a finite system whose states carry what is known of the data."""
