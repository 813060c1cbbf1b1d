"""Numbers and cut-outs taken from a result."""
