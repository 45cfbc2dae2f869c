"""What an agent is told, and reading what it answers."""
