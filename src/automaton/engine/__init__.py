"""One iteration, from following the base branch to landing, and recovery from a kill."""
