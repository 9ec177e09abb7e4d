"""Choosing the lines to show from text that is too long, whatever printed it."""
