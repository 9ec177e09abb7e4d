"""What eco's hook would have saved on stored sessions, and where the rest of their bill went."""
