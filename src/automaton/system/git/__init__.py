"""Running git, on the user's repository and on Automaton's private one."""
