"""Each module connects sessions to one kind of frontend."""
