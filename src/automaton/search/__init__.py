"""Tournaments, plans and the cluster: a layer above the single candidate, used when asked for."""
