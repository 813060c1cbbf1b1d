"""Clustering small patches by colour, texture and position: the `regions` preset."""
