"""CCS (Milner, Communication and Concurrency, 1989), in the dialects of CAAL and the Workbenches."""
