"""Read, Write and Edit."""

from tools.files.edit import EDIT
from tools.files.read import READ
from tools.files.write import WRITE

__all__ = ["EDIT", "READ", "WRITE"]
