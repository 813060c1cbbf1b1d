"""matplotlib figures, the same ones in the window and on disk."""
