"""Taking measurements: pairs, statistics, reading numbers, and test results."""
