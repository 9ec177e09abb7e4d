"""The user's settings file. Nothing in the opened project is ever read as settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, inspect

from agent_server.errors import UsageError
from agent_server.mcp_settings import McpServerConfig
from agent_server.paths import xdg_folder
from eco import EcoSettings
from protocol.commands import Mode

MAX_SETTINGS_BYTES = 1 << 20  # A judgement: far more than anyone writes by hand.

_Positive = Annotated[int, Meta(gt=0)]
_Dollars = Annotated[float, Meta(ge=0, le=1e6)]


class ModelSettings(Struct, frozen=True):
    provider: Literal["anthropic", "openai", "openai-responses"] | None = None
    name: str | None = None
    base_url: str | None = None
    context_window: _Positive | None = None


class PriceSettings(Struct, frozen=True):
    """US dollars for a million tokens."""

    input: _Dollars
    output: _Dollars
    cache_read: _Dollars | None = None
    cache_write: _Dollars | None = None


class PermissionSettings(Struct, frozen=True):
    mode: Mode = Mode.DEFAULT
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


class SandboxSettings(Struct, frozen=True):
    writable: tuple[str, ...] = ()
    """Further folders that sandboxed commands may write."""
    network: bool = False
    """Whether they share the host's network, loopback included."""

    def __post_init__(self) -> None:
        for folder in self.writable:
            if not folder.startswith(("/", "~/")):
                raise ValueError(f"the writable folder {folder!r} must start with / or ~/")


class SessionSettings(Struct, frozen=True):
    keep_days: _Positive = 30


class Settings(Struct, frozen=True):
    model: ModelSettings = ModelSettings()
    prices: dict[str, PriceSettings] = {}
    """By model."""
    permissions: PermissionSettings = PermissionSettings()
    sandbox: SandboxSettings = SandboxSettings()
    sessions: SessionSettings = SessionSettings()
    eco: EcoSettings = EcoSettings()
    mcp_servers: dict[str, McpServerConfig] = {}

    def price_for(self, model: str) -> PriceSettings | None:
        for name, price in self.prices.items():
            if name.lower() == model.lower():
                return price
        return None


def settings_path(given: str | None) -> Path:
    if given:
        return Path(given).expanduser().absolute()
    return xdg_folder("XDG_CONFIG_HOME", ".config") / "config.toml"


def load_settings(given: str | None) -> Settings:
    """Read the file that --config gives, or else the default one, which need not exist."""
    path = settings_path(given)
    try:
        if is_absent(path) and not given:
            return Settings()
        import tomllib  # Not at the top: the hook loads this module for every command.

        with path.open("rb") as file:
            data = file.read(MAX_SETTINGS_BYTES + 1)
        if len(data) > MAX_SETTINGS_BYTES:
            raise ValueError("it is over 1 MiB")
        table = tomllib.loads(data.decode("utf-8-sig"))
        table = _normalise(table, inspect.type_info(Settings), place="")
        return msgspec.convert(table, Settings)
    except UnicodeDecodeError:
        raise UsageError(f"{path}: save the file as UTF-8") from None
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"{path}: {error}") from None


def is_absent(path: Path) -> bool:
    """Return whether a settings file is known not to exist.

    A broken link or an unreadable folder raises instead, since the file behind it may hold deny rules.
    """
    for place in (path, *path.parents):
        try:
            place.stat()
        except (FileNotFoundError, NotADirectoryError):
            if place.is_symlink():
                raise ValueError(f"{place} is a link to {place.readlink()}, which does not exist") from None
        else:
            return place != path
    return True


def _normalise(value: Any, expected: inspect.Type, place: str) -> Any:
    """Return a TOML value with its keys and choices spelled as the expected type spells them.

    {"Sessions": {"keep-days": 7}} becomes {"sessions": {"keep_days": 7}}. An unknown key or choice raises
    ValueError. `place` is the value's dotted path, for that error.
    """
    match expected, value:
        case inspect.UnionType(types=(first, *_)), _:  # X | None
            return _normalise(value, first, place)
        case inspect.StructType(), dict():
            return _normalise_table(value, _field_types(expected), place)
        case inspect.DictType(value_type=inner), dict():
            return {key: _normalise(item, inner, f"{place}.{key}") for key, item in value.items()}
        case inspect.VarTupleType(item_type=inner), list():
            return [_normalise(item, inner, f"{place}[{_label(item, at)}]") for at, item in enumerate(value)]
        case inspect.VarTupleType(), _:
            raise ValueError(f"{place} must be a list, in square brackets")
        case inspect.EnumType(cls=choices), str():
            return spelled_as(value, [choice.value for choice in choices], f"{place} cannot be")
        case inspect.LiteralType(values=choices), str():
            return spelled_as(value, list(map(str, choices)), f"{place} cannot be")
    return value


def _normalise_table(table: dict[str, Any], types: dict[str, inspect.Type], place: str) -> dict[str, Any]:
    where = place or "the top level"
    normalised = {}
    for key, value in table.items():
        if key not in types and (section := _section_with_key(key, types)):
            raise ValueError(f"{where} has no key {key!r}; it belongs in [{section}]")
        # TOML reads [prices.gpt-5.5] as a table "5" inside the table "gpt-5".
        if "." in place and isinstance(value, dict) and _fold(key) not in map(_fold, types):
            raise ValueError(f"{place} has no table {key!r}; a name with a dot in it needs quotes")
        name = spelled_as(key, list(types), f"{where} has no key")
        if name in normalised:
            raise ValueError(f"{where} has {name!r} twice, spelled two ways")
        normalised[name] = _normalise(value, types[name], f"{place}.{name}".lstrip("."))
    return normalised


def _field_types(struct: inspect.StructType) -> dict[str, inspect.Type]:
    return {field.encode_name: field.type for field in struct.fields}


def _section_with_key(key: str, types: dict[str, inspect.Type]) -> str | None:
    for name, inner in types.items():
        if isinstance(inner, inspect.StructType) and key in _field_types(inner):
            return name
    return None


def _label(item: Any, index: int) -> str:
    """Return what an error calls an item of a list: its `name` if it has one, or else its index."""
    return repr(item.get("name", index) if isinstance(item, dict) else index)


def spelled_as(text: str, names: list[str], complaint: str) -> str:
    """Return the one of `names` that the text matches, ignoring letter case, `-` and `_`.

    If there is none, raises a ValueError that starts with `complaint` and suggests the nearest name.
    """
    folded = {_fold(name): name for name in names}
    if name := folded.get(_fold(text)):
        return name
    import difflib

    nearest = difflib.get_close_matches(_fold(text), folded, n=1)
    advice = f"did you mean {folded[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"
    raise ValueError(f"{complaint} {text!r}; {advice}")


def _fold(text: str) -> str:
    return text.strip().lower().replace("-", "").replace("_", "")
