"""The public functions and the table of commands. They load files and call a check, and decide nothing."""
