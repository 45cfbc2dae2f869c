"""`--supervise`: a service that runs from the loop's branch."""
