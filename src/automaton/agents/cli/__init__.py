"""What all agent CLIs share: starting one, lending it a login, and reading its errors."""
