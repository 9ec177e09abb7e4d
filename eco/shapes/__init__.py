"""What filters parse into. Each shape has one renderer, which owns its caps and omission marks."""
