"""Icons, style and the desktop entry."""
