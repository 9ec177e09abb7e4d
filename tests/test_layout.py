"""Imports run one way, between the packages and inside each, and a listing stays short enough to read."""

import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests.eco.layers import ECO_LAYERS

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {"agent_server": {"tools", "eco", "protocol"}, "tools": {"eco"}, "eco": set(), "protocol": set()}
# From the top down. A part imports only from its own layer and those below it.
LAYERS = {
    "agent_server": [
        "__main__",
        "cli",
        "frontends",
        "session",
        "hosts",
        "agent",
        "history",
        "savings",
        "providers permissions instructions mcp_client storage",
        "settings mcp_settings paths logs errors __init__",
    ],
    "tools": [
        "builtin",
        "bash search files task recall",
        "base context result overflow images",
        "process",
        "user_files paths __init__",
    ],
    "eco": ECO_LAYERS,
    "protocol": [
        "native acp mcp",
        "events",
        "commands stream describe",
        "messages jsonrpc framing __init__",
    ],
}
MOST_MODULES_IN_A_FOLDER = 15
PURE_MODULES = {
    "collections",
    "contextlib",
    "dataclasses",
    "enum",
    "functools",
    "itertools",
    "json",
    "typing",
}
PURE_MODULES |= {"base64", "binascii", "msgspec", "posixpath", "protocol", "re", "urllib.parse", "uuid"}
IO_BUILTINS = {"open", "print", "input", "exec", "eval", "__import__"}

MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): ast.parse(path.read_bytes())
    for package in MAY_IMPORT
    for path in (ROOT / package).rglob("*.py")
}


def imports_of(tree):
    """Each imported module, also those imported inside functions. One of ours is named as in MODULES."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                names = (f"{node.module}.{alias.name}", node.module)
                files = (file for name in names for file in (name, f"{name}.__init__") if file in MODULES)
                yield next(files, node.module)


def io_in(tree):
    impure = [name for name in imports_of(tree) if PURE_MODULES.isdisjoint((name, name.partition(".")[0]))]
    called = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return impure + [name.id for name in called if isinstance(name, ast.Name) and name.id in IO_BUILTINS]


def modules_in(package):
    found = {name: tree for name, tree in MODULES.items() if name.startswith(f"{package}.")}
    assert found
    return found.items()


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_a_package_imports_only_what_lies_below_it(package):
    forbidden = {*MAY_IMPORT, "bench", "e2e", "tests"} - MAY_IMPORT[package] - {package}
    pairs = [(name, other) for name, tree in modules_in(package) for other in imports_of(tree)]
    assert [(name, other) for name, other in pairs if other.partition(".")[0] in forbidden] == []


@pytest.mark.parametrize("package", LAYERS)
def test_inside_a_package_imports_go_down_the_layers(package):
    depths = {part: depth for depth, layer in enumerate(LAYERS[package]) for part in layer.split()}
    assert {name.split(".")[1] for name, _ in modules_in(package)} == set(depths)
    upward = {
        (name, other)
        for name, tree in modules_in(package)
        for other in imports_of(tree)
        if other.startswith(f"{package}.") and depths[other.split(".")[1]] < depths[name.split(".")[1]]
    }
    assert upward == set()


@pytest.mark.parametrize("package", ["agent_server", "tools"])
def test_eco_is_used_through_its_public_face(package):
    public = ("eco.__init__", "eco.command.", "eco.text.", "eco.private_files")
    pairs = [(name, other) for name, tree in modules_in(package) for other in imports_of(tree)]
    from_eco = [(name, other) for name, other in pairs if other.startswith("eco.")]
    assert from_eco
    assert [(name, other) for name, other in from_eco if not other.startswith(public)] == []


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        name: {other for other in imports_of(tree) if other in MODULES} for name, tree in MODULES.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_the_protocol_does_no_io():
    assert [(name, found) for name, tree in modules_in("protocol") for found in io_in(tree)] == []


@pytest.mark.parametrize(
    "source", ["import os", "from pathlib import Path", "import urllib.request", "open('a')"]
)
def test_the_check_for_io_finds_it(source):
    assert io_in(ast.parse(source))


def test_outside_the_protocol_no_two_public_classes_share_a_name():
    names = Counter(
        node.name
        for name, tree in MODULES.items()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
        and not node.name.startswith("_")
        and not name.startswith("protocol.")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_no_folder_is_too_long_to_take_in():
    sizes = Counter(name.rpartition(".")[0] for name in MODULES if not name.endswith("__"))
    assert {folder: size for folder, size in sizes.items() if size > MOST_MODULES_IN_A_FOLDER} == {}
