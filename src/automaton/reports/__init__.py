"""What is and what happened, for people and for scripts."""
