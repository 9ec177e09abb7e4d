"""A folder and one agent's view of it, for the tests of the file and search tools."""

import anyio

from eco.engine import Engine
from eco.settings import EcoSettings
from eco.state import EcoState
from eco.tee import OutputStore
from tools.context import ToolContext
from tools.files import EDIT, READ, WRITE
from tools.search import GLOB, GREP


class Workspace:
    def __init__(self, folder):
        self.folder = folder.resolve()
        store = OutputStore(folder / "saved", short_paths=True)
        self.context = ToolContext(self.folder, Engine(EcoState(EcoSettings()), store, print))

    def put(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def known(self, content, name="f"):
        """A file that the agent has read."""
        path = self.put(name, content)
        self.read(name)
        return path

    def call(self, tool, **arguments):
        return anyio.run(tool.run, tool.parse(arguments), self.context)

    def read(self, name="f", **more):
        return self.call(READ, file_path=name, **more).text

    def write(self, content, name="f"):
        return self.call(WRITE, file_path=name, content=content)

    def edit(self, old, new, name="f", **more):
        return self.call(EDIT, file_path=name, old_string=old, new_string=new, **more)

    def glob(self, pattern, **more):
        return self.call(GLOB, pattern=pattern, **more).text

    def grep(self, pattern, **more):
        return self.call(GREP, pattern=pattern, **more).text
