"""From raw columns to features, by the past alone."""
