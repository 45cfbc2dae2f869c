"""Reading source with tree-sitter. Only judging imports these modules, as they are slow to load."""
