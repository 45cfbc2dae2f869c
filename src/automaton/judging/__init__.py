"""`--judge`: a verdict on anybody's commit, with no loop, agent or schedule."""
