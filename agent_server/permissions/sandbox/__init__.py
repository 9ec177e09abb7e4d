"""What a sandboxed command may write and see."""
