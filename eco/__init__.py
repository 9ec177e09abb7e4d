"""Deterministic compression of command output. Imports nothing else of ours."""
