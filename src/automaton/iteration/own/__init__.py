"""The work that only a self-improvement loop has: proposals, exams and Automaton's own source."""
