"""A session: opening and resuming it, its queue of requests, and slash commands."""
