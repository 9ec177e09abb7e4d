"""One model's history, and its masking: old calls and results become stubs. See docs/history.md.

`conversation` holds the messages. Its `masker` asks `pieces` what the model is done with and `rule` whether
to mask that now; `saving` stores the texts, and `stubs` writes what takes their place.
"""
