"""Many images, stacks and images larger than memory."""
