"""All that leaves the machine: notifications, pushes, pull requests and issues."""
