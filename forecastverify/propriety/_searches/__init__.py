"""The ways of looking for a report that beats a truth. None knows which kind of audit it serves."""
