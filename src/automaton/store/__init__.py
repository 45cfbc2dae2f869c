"""All that is remembered about a loop, and the only code that knows where it is kept."""
