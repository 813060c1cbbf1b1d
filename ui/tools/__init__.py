"""What the pointer does in a pane."""
