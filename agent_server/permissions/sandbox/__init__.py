"""What a sandboxed command may see and write, and the review of what it changed."""
