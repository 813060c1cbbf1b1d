"""Clustering superpixels by colour, texture and position: the `regions` preset."""
