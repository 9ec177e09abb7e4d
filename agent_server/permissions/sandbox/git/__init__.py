"""What the sandbox knows of git, and does to keep it working."""
