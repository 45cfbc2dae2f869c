"""Running the gates, and reading which tests passed."""
