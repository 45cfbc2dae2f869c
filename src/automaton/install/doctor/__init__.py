"""`--doctor`: whether ticks will come, and whether they can work where the scheduler runs them."""
