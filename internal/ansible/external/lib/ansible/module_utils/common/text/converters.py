"""Conversions between bytes and text."""

import datetime
import json
from collections.abc import Set
from typing import Any, Callable, Optional

_LENIENT = (None, "surrogate_or_replace", "surrogate_or_strict", "surrogate_then_replace")


def _of_nonstring(obj: object, nonstring: str, convert: Callable[[str], Any], caller: str) -> Any:
    if nonstring == "passthru":
        return obj
    if nonstring == "simplerepr":
        return convert(str(obj))
    if nonstring == "empty":
        return convert("")
    if nonstring == "strict":
        raise TypeError("obj must be a string type")
    raise TypeError(f"Invalid value {nonstring} for {caller} nonstring parameter")


def to_bytes(obj: Any, encoding: str = "utf-8", errors: Optional[str] = None, nonstring: str = "simplerepr") -> Any:
    if isinstance(obj, bytes):
        return obj
    if not isinstance(obj, str):
        return _of_nonstring(obj, nonstring, lambda text: to_bytes(text, encoding, errors), "to_bytes'")
    try:
        return obj.encode(encoding, "surrogateescape" if errors in _LENIENT else str(errors))
    except UnicodeEncodeError:
        if errors not in (None, "surrogate_then_replace"):
            raise
        return obj.encode("utf-8", "surrogateescape").decode("utf-8", "replace").encode(encoding, "replace")


def to_text(obj: Any, encoding: str = "utf-8", errors: Optional[str] = None, nonstring: str = "simplerepr") -> Any:
    if isinstance(obj, str):
        return obj
    if isinstance(obj, bytes):
        return obj.decode(encoding, "surrogateescape" if errors in _LENIENT else str(errors))
    return _of_nonstring(obj, nonstring, str, "to_text's")


to_native = to_text


def _map_strings(data: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(data, dict):
        return {_map_strings(key, convert): _map_strings(item, convert) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        items = [_map_strings(item, convert) for item in data]
        return items if isinstance(data, list) else tuple(items)
    return convert(data) if isinstance(data, (str, bytes)) else data


def container_to_text(d: Any, encoding: str = "utf-8", errors: str = "surrogate_or_strict") -> Any:
    return _map_strings(d, lambda text: to_text(text, encoding, errors))


def container_to_bytes(d: Any, encoding: str = "utf-8", errors: str = "surrogate_or_strict") -> Any:
    return _map_strings(d, lambda text: to_bytes(text, encoding, errors))


def _spell(obj: object) -> object:
    if isinstance(obj, Set):
        return list(obj)
    if isinstance(obj, datetime.date):
        return obj.isoformat()
    raise TypeError(f"Cannot json serialize {obj}")


def jsonify(data: Any, **kwargs: Any) -> str:
    return json.dumps(container_to_text(data), default=_spell, **kwargs)
