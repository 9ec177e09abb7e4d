"""How a model's API treats the start of a history that it has seen before, known by the model's name."""

import re

_GPT_VERSION = re.compile(r"gpt-(\d)(?:\.(\d+))?(?!\d)")  # gpt-6.2-sol, openai/gpt-5


def drops_reasoning_after_edit(model: str) -> bool:
    """Return whether the model loses all of its reasoning that follows an edited block.

    Claude's API refuses such reasoning (platform.claude.com/docs/en/models/sonnet-5-6/migration-guide).
    From GPT-6.2 on, OpenAI's drops it silently (developers.openai.com/api/docs/guides/keep-prefix-unchanged).
    """
    return "claude" in model.lower() or gpt_version(model) >= (6, 2)


def cache_seconds(model: str) -> int | None:
    """Return how long the prompt cache lasts after a request that asks for no particular lifetime.

    None means that no lifetime is known. Such a cache may last for hours: earlier GPTs keep theirs
    for up to a day.
    """
    if "claude" in model.lower():
        return 5 * 60  # platform.claude.com/docs/en/build-with-claude/prompt-caching
    if gpt_version(model) >= (5, 6):
        return 30 * 60  # The default of `prompt_cache_options.ttl`, which is a minimum.
    return None


def gpt_version(model: str) -> tuple[int, int]:
    """Return (6, 2) for gpt-6.2-sol, and (0, 0) for a model that is not a GPT."""
    found = _GPT_VERSION.search(model.lower())
    if not found:
        return (0, 0)
    return (int(found[1]), int(found[2] or 0))
