"""The input bill of stored sessions when our own agent holds the history."""
