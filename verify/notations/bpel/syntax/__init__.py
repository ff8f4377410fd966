"""From a BPEL file to a tree of activities."""
