"""A plugin's options, as its DOCUMENTATION declares them."""

import configparser
import os
from typing import Any, Iterator, Mapping

from ansible.errors import AnsibleError, AnsibleOptionsError
from ansible.module_utils.parsing.convert_bool import boolean
from slipway_bridge import channel


def _offers(name: str, option: Mapping[str, Any], direct: Mapping[str, Any], variables: Mapping[str, Any]) -> Iterator[Any]:
    """Yields what each source says, best first. Within a source, later entries win."""
    for key in [name, *option.get("aliases", ())]:
        yield direct.get(key)
    for entry in reversed(option.get("vars") or ()):
        yield variables.get(entry["name"])
    for entry in reversed(option.get("env") or ()):
        yield os.environ.get(entry["name"])
    if option.get("ini") and channel.settings["config_file"]:
        ini = configparser.ConfigParser(inline_comment_prefixes=(";",), interpolation=None)
        ini.read(channel.settings["config_file"], encoding="utf-8-sig")
        for entry in reversed(option["ini"]):
            yield ini.get(entry["section"], entry["key"], fallback=None)
    yield option.get("default")


def _converted(value: Any, kind: str) -> Any:
    if kind in ("bool", "boolean"):
        return boolean(value, strict=False)
    if kind in ("int", "integer") and (isinstance(value, int) or float(value).is_integer()):
        return int(value) if isinstance(value, int) else int(float(value))
    if kind == "float":
        return float(value)
    if kind == "list" and isinstance(value, str):
        return [item.strip().strip("\"'") for item in value.split(",")]
    if kind == "path" and isinstance(value, str):
        return os.path.abspath(os.path.expanduser(os.path.expandvars(value)))
    if kind in ("str", "string") and isinstance(value, (str, int, float)):
        return str(value)
    if kind == "raw" or (kind == "list" and isinstance(value, (list, tuple))) or (kind in ("dict", "dictionary") and isinstance(value, Mapping)):
        return value
    raise ValueError(f'Invalid type provided for "{kind}": {value!r}')


def resolve(plugin: str, name: str, option: Mapping[str, Any], direct: Mapping[str, Any], variables: Mapping[str, Any]) -> Any:
    label = f"plugin_type: lookup plugin: {plugin} setting: {name} "
    value = next((offer for offer in _offers(name, option, direct, variables) if offer is not None), None)
    if value is None:
        if option.get("required") and name not in ("_terms", "_input"):
            raise AnsibleError(f"No setting was provided for required configuration {label}")
        return None
    try:
        value = _converted(value, option.get("type", "raw").lower())
    except (TypeError, ValueError) as error:
        raise AnsibleOptionsError(f"Invalid type for configuration option {label}: {error}") from None
    choices = option.get("choices")
    if choices and any(item not in choices for item in (value if option.get("type") == "list" else [value])):
        raise AnsibleOptionsError(f'Invalid value "{value}" for configuration option "{label}", valid values are: {", ".join(map(str, choices))}')
    return value
