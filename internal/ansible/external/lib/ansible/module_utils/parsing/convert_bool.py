"""Ansible's spellings of true and false."""

from typing import Any

from ansible.module_utils.common.text.converters import to_text

BOOLEANS_TRUE = frozenset(("y", "yes", "on", "1", "true", "t", 1))
BOOLEANS_FALSE = frozenset(("n", "no", "off", "0", "false", "f", 0))
BOOLEANS = BOOLEANS_TRUE | BOOLEANS_FALSE


def boolean(value: Any, strict: bool = True) -> bool:
    spelling = to_text(value).lower().strip() if isinstance(value, (str, bytes)) else value
    if spelling in BOOLEANS or not strict:
        return spelling in BOOLEANS_TRUE
    raise TypeError(f"The value '{to_text(value)}' is not a valid boolean.  Valid booleans include: {', '.join(map(repr, BOOLEANS))}")
