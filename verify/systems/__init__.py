"""From the user's files and options to one system, whatever their notations."""
