"""ebBP 2.0 and BPSS 1.01 as CCS, and BPEL processes in their actions (Geiger, Schönberger and Wirtz)."""
