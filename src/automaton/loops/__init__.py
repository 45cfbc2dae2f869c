"""A loop's definition and all that is stored about it."""
