"""The settings and the class list."""
