"""Holds only the name under which definitions run the meters."""
