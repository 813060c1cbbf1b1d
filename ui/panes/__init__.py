"""The picture panes: what they share, how they are laid out and what is drawn in them."""
