"""Stage 2: find the observation of each case."""
