"""The bisimilarities, observational congruence, and the game behind them."""
