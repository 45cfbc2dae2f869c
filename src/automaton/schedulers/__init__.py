"""The operating system's schedulers, and the stub that they start."""
