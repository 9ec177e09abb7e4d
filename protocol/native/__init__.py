"""The native dialect, which is the Claude Agent SDK's stream-json."""
