"""Clustering patches of alike pixels: the `regions` preset."""
