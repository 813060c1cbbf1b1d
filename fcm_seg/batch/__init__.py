"""Studies: many images, stacks, and images larger than memory."""
