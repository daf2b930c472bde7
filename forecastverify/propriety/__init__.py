"""The audit: look for a report that beats the truth, or ties with it."""
