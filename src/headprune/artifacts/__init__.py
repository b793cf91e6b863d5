"""The records that stages exchange, and their versioned file formats."""
