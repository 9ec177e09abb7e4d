"""Starting programs, capturing their output, and ending them."""
