"""pseuCo's CCS, which passes values. It is unfolded into pure CCS."""
