"""Clustering pixel by pixel: the `classes`, `textures` and `plain` presets."""
