"""One call of an agent: its money, its limits and its transcript."""
