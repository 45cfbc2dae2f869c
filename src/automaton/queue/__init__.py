"""The changes that wait on a loop's branch: landing, applying, dropping and rolling back."""
