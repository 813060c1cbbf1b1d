"""Image files to pixel sources."""
