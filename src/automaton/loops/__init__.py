"""A loop's definition: its keys, templates, approval, limits and life cycle."""
