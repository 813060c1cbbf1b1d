"""The Batch window: one model over many images, and a review of the results."""
