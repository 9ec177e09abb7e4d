class UsageError(Exception):
    """The options, settings or stored session cannot be used. The message names the cause."""
