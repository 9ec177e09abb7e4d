"""Tool calls in words, for a person."""

from protocol.messages import ToolUse


def subject_of(call: ToolUse) -> str:
    """The argument that says most about a call."""
    values = (call.input.get(key) for key in ("command", "file_path", "pattern", "description", "id"))
    return next((value for value in values if isinstance(value, str)), "")


def saving_of(output: object) -> str:
    """What eco did to a tool's raw result, if anything."""
    match output:
        case {"ecoFilter": str(name), "ecoSavedTokens": int(tokens)}:
            return f"eco saved about {tokens:,} tokens ({name})"
    return ""
