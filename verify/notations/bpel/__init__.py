"""WS-BPEL 2.0, executable and abstract; the 2004 draft; BPEL4WS 1.1; and files with no namespace."""
