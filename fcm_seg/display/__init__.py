"""Images and results as RGBA pictures, for the window and for figures."""
