"""A project of several images: the strip, the review, and the work that goes on in the background."""
