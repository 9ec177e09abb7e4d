"""Whether a shell command may run."""
