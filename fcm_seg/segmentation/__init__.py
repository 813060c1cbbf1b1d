"""Settings, marks, models and their results."""
