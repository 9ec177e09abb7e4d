import ast
import subprocess
import sys
from pathlib import Path

import eco


def test_every_name_that_type_checkers_see_can_be_imported():
    tree = ast.parse(Path(eco.__file__).read_text())
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    names = [alias.name for node in imports if node.module.startswith("eco.") for alias in node.names]
    assert "Engine" in names
    assert [name for name in names if not hasattr(eco, name)] == []


def test_importing_the_engine_loads_no_filter():
    script = "import sys; from eco import Engine; print('eco.filters' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"
