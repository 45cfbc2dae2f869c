"""One module for each verb. It is named after the verb, and defines `command`."""
