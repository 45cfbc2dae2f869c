"""The network that an agent CLI gets: a list of hosts, and the proxy that keeps to it."""
