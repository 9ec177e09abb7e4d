"""Glob and Grep."""

from tools.search.glob import GLOB
from tools.search.grep import GREP

__all__ = ["GLOB", "GREP"]
