"""Points in, centres out; knows nothing of images."""
