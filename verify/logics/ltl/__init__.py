"""Linear temporal logic: its syntax, its truth on one run, and its Büchi automata."""
