"""`--dashboard`: live pages for all loops, served to this machine only."""
