"""Images, pixel sources, windows and sampling."""
