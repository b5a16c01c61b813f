"""How far to trust the labels: the coder and its baselines, scored on held-out codes."""
