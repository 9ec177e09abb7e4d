"""A shell command: its parse, and what each of its parts asks for."""
