"""Finding the files that a candidate must not change."""
