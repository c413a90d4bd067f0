"""Finding and reading the TOML file, with mistakes reported by key."""

import re
import tomllib
from pathlib import Path
from typing import Any

import msgspec

from .errors import UsageError, suggest
from .files import read_text
from .settings import Settings

SYSTEM_CONFIG = Path("/etc/logsketch/logsketch.toml")
SYSTEM_STORE = "/var/lib/logsketch"


def find_settings(config: Path | None = None, store: Path | None = None) -> Settings:
    """The named file; with neither a file nor a store, the system's; else the defaults."""
    if config is None and store is None and SYSTEM_CONFIG.exists():
        config = SYSTEM_CONFIG
    settings = read_settings(config) if config else Settings()
    return msgspec.structs.replace(settings, store=store) if store else settings


def read_settings(path: Path) -> Settings:
    def relative_path(_: type, value: object) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path in quotes")
        return path.absolute().parent / Path(value).expanduser()

    try:
        document = tomllib.loads(read_text(path))
        if path.absolute() == SYSTEM_CONFIG:
            document.setdefault("store", SYSTEM_STORE)
        settings = msgspec.convert(document, Settings, dec_hook=relative_path)
    except tomllib.TOMLDecodeError as error:
        hint = "; put text that has backslashes or double quotes in 'single quotes'" if "\\" in str(error) else ""
        raise UsageError(f"{path}: {error}{hint}") from None
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {_explain(str(error))}") from None
    if any(not source.name.strip() for source in settings.sources):
        raise UsageError(f'{path}: a source\'s name is empty; give it one, such as "access"')
    return settings


def _explain(message: str) -> str:
    """Turn msgspec's account of a mistake into the key as written and the likely fix."""
    problem, _, place = message.partition(" - at ")
    key = place.rpartition("$")[2].strip("`.")
    valid = _choices(re.findall(r"[a-z_]+", key))
    if found := re.fullmatch(r"Object contains unknown field `(.*)`", problem):
        problem = f"unknown key {found[1]!r}; {suggest(found[1], valid)}"
    elif found := re.fullmatch(r"Invalid enum value '(.*)'", problem):
        problem = f"unknown value {found[1]!r}; {suggest(found[1], valid)}"
    elif found := re.fullmatch(r"Object missing required field `(.*)`", problem):
        problem = f"add the key {found[1]!r}"
    elif problem == "Expected `array`, got `object`":
        problem = f"write [[{key}]], with two brackets"
    elif problem == "Expected `array`, got `str`":
        problem = 'expected a list; put it in brackets, like ["one"]'
    key = re.sub(r"\[(\d+)\]", lambda index: f" #{int(index[1]) + 1}", key).replace("[...]", "")
    return f"{key}: {problem}" if key else problem


def _choices(keys: list[str]) -> list[str]:
    """The keys or values that are valid at a place in the file."""
    import msgspec.inspect as types

    def inner(kind: Any) -> Any:
        if isinstance(kind, types.UnionType):
            return inner(kind.types[0])
        if isinstance(kind, types.VarTupleType):
            return inner(kind.item_type)
        return kind.key_type if isinstance(kind, types.DictType) else kind

    kind: Any = types.type_info(Settings)
    for key in keys:
        kind = next((inner(field.type) for field in getattr(kind, "fields", ()) if field.encode_name == key), kind)
    return [field.encode_name for field in getattr(kind, "fields", ())] or list(getattr(kind, "values", ()))
