"""The manual, read in a window of its own."""
