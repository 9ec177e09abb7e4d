"""The wire formats: Anthropic Messages, OpenAI chat completions and OpenAI Responses."""
