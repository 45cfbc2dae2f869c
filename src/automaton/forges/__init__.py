"""All that leaves the machine: notifications, pushes and GitHub."""
