"""The window: shows state and emits events."""
