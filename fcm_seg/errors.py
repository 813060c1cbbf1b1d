"""The two ways in which work ends early on purpose."""

NOTHING_TO_SEGMENT = "Nothing can be segmented: every pixel is transparent, excluded or without data."


class InputError(ValueError):
    """Something that the user can put right. The message is one plain sentence naming the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
