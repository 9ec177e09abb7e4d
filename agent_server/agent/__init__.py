"""The turn loop, its tool calls and its conversation."""
