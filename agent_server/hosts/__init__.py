"""eco inside other coding agents: one adapter a host, and the hook, set-up and estimate that use them."""

from importlib import import_module

from agent_server.hosts.base import Host

HOST_NAMES = ("claude", "codex", "gemini", "pi")


def host_named(name: str) -> Host:
    host: Host = import_module(f"{__name__}.{name}").HOST
    return host
