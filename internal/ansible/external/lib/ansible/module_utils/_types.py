"""Conversion of an argument to the type that its specification names."""

import ast
import decimal
import json
import os
import re
from typing import Any, Callable, Dict, List

from ansible.module_utils.common.text.converters import jsonify, to_text
from ansible.module_utils.common.text.formatters import human_to_bytes
from ansible.module_utils.parsing.convert_bool import boolean


def _refuse(value: object, target: str) -> TypeError:
    return TypeError(f"{type(value)} cannot be converted to {target}")


def _str(value: Any) -> Any:
    if value is None:
        raise TypeError("'None' is not a string and conversion is not allowed")
    return to_text(value)


def _list(value: Any) -> List[Any]:
    if isinstance(value, list):
        return value
    if isinstance(value, (str, int, float)):
        return str(value).split(",")
    raise _refuse(value, "a list")


def _pairs(text: str) -> Dict[str, str]:
    fields, field = [], ""
    for token in re.finditer(r"""\\(.)|"((?:\\.|[^"\\])*)"?|'((?:\\.|[^'\\])*)'?|([^, ])|[, ]""", text.strip() + " ", re.DOTALL):
        if token.lastindex:
            field += re.sub(r"\\(.)", r"\1", token.group(token.lastindex))
        elif field:
            fields.append(field)
            field = ""
    if any("=" not in field for field in fields):
        raise TypeError('unable to evaluate string in the "key=value" format as dictionary')
    return dict(field.split("=", 1) for field in fields)


def _dict(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    if not isinstance(value, str):
        raise _refuse(value, "a dict")
    if value.startswith("{"):
        for parse in json.loads, ast.literal_eval:
            try:
                parsed = parse(value)
            except (ValueError, SyntaxError):
                continue
            if isinstance(parsed, dict):
                return parsed
        raise TypeError("unable to evaluate string as dictionary")
    if "=" in value:
        return _pairs(value)
    raise TypeError("dictionary requested, could not parse JSON or key=value")


def _bool(value: Any) -> bool:
    if isinstance(value, (str, int, float)):
        return boolean(value)
    raise _refuse(value, "a bool")


def _int(value: Any) -> int:
    if isinstance(value, int):
        return value
    try:
        if decimal.Decimal(value) == int(decimal.Decimal(value)):
            return int(decimal.Decimal(value))
    except (ArithmeticError, TypeError, ValueError):
        pass
    raise TypeError(f'"{value!r}" cannot be converted to an int')


def _float(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise _refuse(value, "a float") from None


def _json(value: Any) -> Any:
    if isinstance(value, (str, bytes)):
        return value.strip()
    if isinstance(value, (list, tuple, dict)):
        return jsonify(value)
    raise _refuse(value, "a json string")


def _size(isbits: bool) -> Callable[[Any], int]:
    def convert(value: Any) -> int:
        try:
            return human_to_bytes(value, isbits=isbits)
        except ValueError:
            raise _refuse(value, "a Bit value" if isbits else "a Byte value") from None

    return convert


CONVERTERS: Dict[str, Callable[[Any], Any]] = {
    "str": _str,
    "list": _list,
    "dict": _dict,
    "bool": _bool,
    "int": _int,
    "float": _float,
    "path": lambda value: os.path.expanduser(os.path.expandvars(_str(value))),
    "raw": lambda value: value,
    "json": _json,
    "jsonarg": _json,
    "bytes": _size(False),
    "bits": _size(True),
}
