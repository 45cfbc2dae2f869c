"""Which lines the tests run, from each compiled language's own tool."""
