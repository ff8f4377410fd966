"""Work on transition systems, whatever their notation: searches, products, quotients and reduction."""
