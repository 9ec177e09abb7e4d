"""Judges the output of a compound command part by part, and stderr apart from stdout."""
