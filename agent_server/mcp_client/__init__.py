"""The tools of MCP servers: child processes, and those that live in the frontend."""
