"""The turn loop, its model requests and its tool calls."""
