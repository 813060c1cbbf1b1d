"""Clustering pixel by pixel: the `classes` and `plain` presets."""
