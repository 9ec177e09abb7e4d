"""Masking: old calls and results become stubs, so that each request pays for less. See docs/history.md.

`pieces` knows what the model is done with, `rule` decides when to mask that, and `stubs` writes what
takes its place. The conversation applies the outcome, as a record in its transcript.
"""
