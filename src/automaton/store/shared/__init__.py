"""A loop that lives in a remote: its record there, the lease on it, and keeping in step."""
