"""The parts of the `tune` agent: settings files, the space to search and the study."""
