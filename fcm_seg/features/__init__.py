"""From pixels to the features that are clustered: a pipeline of steps, one to a file."""
