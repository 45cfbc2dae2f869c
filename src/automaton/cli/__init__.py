"""The verbs: each parses its options, calls a lower layer and renders the result."""
