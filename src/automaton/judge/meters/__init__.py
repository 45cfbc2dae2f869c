"""The commands of the built-in templates. They run inside a workspace, as any metric does."""
