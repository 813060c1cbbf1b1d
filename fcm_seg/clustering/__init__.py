"""Fuzzy c-means and its variants on arrays of points. Nothing here depends on images."""
