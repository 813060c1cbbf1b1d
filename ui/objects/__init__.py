"""Counting objects and measuring regions of interest."""
