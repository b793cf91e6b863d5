"""Rankings: from a game to a score for every head."""
