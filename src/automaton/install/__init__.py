"""The installation: releases, updates and upkeep."""
