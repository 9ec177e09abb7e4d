"""Framing, the session's commands and events, and one module per dialect. No I/O."""
