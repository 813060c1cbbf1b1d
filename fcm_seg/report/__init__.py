"""The HTML report, and comparison with reference masks."""
