"""Holds the verdicts on BPEL against the concrete interpreter, on random processes and on betsy's tests."""
