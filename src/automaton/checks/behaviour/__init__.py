"""Whether a caller can tell a candidate from its baseline: reach, replay and the challenger."""
