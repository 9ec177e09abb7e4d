"""Time and memory, beside rtk, in one run."""
