"""What one conversation has been shown, and the savings that follow from knowing it."""
