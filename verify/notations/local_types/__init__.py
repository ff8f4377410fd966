"""The local types of KMC: each party as a term."""
