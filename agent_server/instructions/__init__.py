"""What people have written for their agents: AGENTS.md files, skills and commands. All of it is only text."""
