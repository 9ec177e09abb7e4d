"""The frontends for a person at a terminal.

`one_prompt` is `agent-server -p`, and `conversation` is the bare command. They share `style`, `calls` and
`questions`. In a conversation, `editor` (or `plain`, on a dumb terminal) takes keys to `chat`, which commands
the session, and `view` turns the session's events into lines.
"""
