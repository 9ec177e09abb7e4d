"""The user's settings file. Nothing in the opened project is ever read as settings."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, inspect

from agent_server.errors import UsageError
from agent_server.mcp_settings import McpServerConfig
from agent_server.paths import xdg_folder
from eco.settings import EcoSettings, Positive
from protocol.commands import Mode

MAX_SETTINGS_BYTES = 1 << 20

_Dollars = Annotated[float, Meta(ge=0, le=1e6)]


class ModelSettings(Struct, frozen=True):
    provider: Literal["anthropic", "openai", "openai-responses"] | None = None
    name: str | None = None
    base_url: str | None = None
    context_window: Positive | None = None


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
    keep_days: Positive = 30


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
        return next((price for name, price in self.prices.items() if name.lower() == model.lower()), None)


def settings_path(given: str | None) -> Path:
    return (
        Path(given).expanduser().absolute()
        if given
        else xdg_folder("XDG_CONFIG_HOME", ".config") / "config.toml"
    )


def load_settings(given: str | None) -> Settings:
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
        return msgspec.convert(_respelled(table, inspect.type_info(Settings), ""), Settings)
    except UnicodeDecodeError:
        raise UsageError(f"{path}: save the file as UTF-8") from None
    except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise UsageError(f"{path}: {error}") from None


def is_absent(path: Path) -> bool:
    """Raises if the file may exist but cannot be reached, since it may hold deny rules."""
    for place in (path, *path.parents):
        try:
            place.stat()
        except (FileNotFoundError, NotADirectoryError):
            if place.is_symlink():
                raise ValueError(f"{place} is a link to {place.readlink()}, which does not exist") from None
        else:
            return place != path
    return True


def _respelled(value: Any, expected: inspect.Type, place: str) -> Any:
    """Keys and choices in their own spelling, whatever their case. One that is unknown is an error."""
    match expected, value:
        case inspect.UnionType(types=(first, *_)), _:
            return _respelled(value, first, place)
        case inspect.StructType(fields=fields), dict():
            return _respelled_table(value, {field.encode_name: field.type for field in fields}, place)
        case inspect.DictType(value_type=inner), dict():
            return {key: _respelled(item, inner, f"{place}.{key}") for key, item in value.items()}
        case inspect.VarTupleType(item_type=inner), list():
            return [_respelled(item, inner, f"{place}[{_label(item, at)}]") for at, item in enumerate(value)]
        case inspect.VarTupleType(), _:
            raise ValueError(f"{place} must be a list, in square brackets")
        case inspect.EnumType(cls=choices), str():
            return spelled_as(value, [choice.value for choice in choices], f"{place} cannot be")
        case inspect.LiteralType(values=choices), str():
            return spelled_as(value, list(map(str, choices)), f"{place} cannot be")
    return value


def _respelled_table(table: dict[str, Any], types: dict[str, inspect.Type], place: str) -> dict[str, Any]:
    respelled = {}
    for key, value in table.items():
        homes = [name for name, inner in types.items() if key in _keys_of(inner) and key not in types]
        if homes:
            raise ValueError(f"{place or 'the top level'} has no key {key!r}; it belongs in [{homes[0]}]")
        if "." in place and isinstance(value, dict) and _folded(key) not in map(_folded, types):
            raise ValueError(f"{place} has no table {key!r}; a name with a dot in it needs quotes")
        name = spelled_as(key, list(types), f"{place or 'the top level'} has no key")
        if name in respelled:
            raise ValueError(f"{place or 'the top level'} has {name!r} twice, spelled two ways")
        respelled[name] = _respelled(value, types[name], f"{place}.{name}".lstrip("."))
    return respelled


def _keys_of(expected: inspect.Type) -> list[str]:
    return (
        [field.encode_name for field in expected.fields] if isinstance(expected, inspect.StructType) else []
    )


def _label(item: Any, index: int) -> str:
    return repr(item.get("name", index) if isinstance(item, dict) else index)


def spelled_as(text: str, names: list[str], complaint: str) -> str:
    folded = {_folded(name): name for name in names}
    if name := folded.get(_folded(text)):
        return name
    import difflib

    nearest = difflib.get_close_matches(_folded(text), folded, n=1)
    advice = f"did you mean {folded[nearest[0]]!r}?" if nearest else f"choose from {', '.join(names)}"
    raise ValueError(f"{complaint} {text!r}; {advice}")


def _folded(text: str) -> str:
    return text.strip().lower().replace("-", "").replace("_", "")
