"""The temporal logics, each with its syntax and its meaning."""
