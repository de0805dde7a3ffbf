"""From sources, through estimators, to results."""
