"""Guards and the values that they read. Only `solver` and `predicates` need Z3."""
