"""The one control-flow semantics of BPEL, after WS-BPEL 2.0, and the automata and views that it gives."""
