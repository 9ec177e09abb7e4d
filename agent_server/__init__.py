"""The process: command line, stdio, sessions, the turn loop, permissions and model providers."""

__version__ = "0.3.0"
