"""What a self-improvement loop does before it calls an agent. `chores.py` has the order."""
