"""Shell text to a syntax tree, and whether that tree can be trusted."""
