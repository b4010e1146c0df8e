"""Questions about containers."""

from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from typing import Any

__all__ = ["Hashable", "Mapping", "MutableMapping", "Sequence", "is_iterable", "is_sequence", "is_string"]


def is_string(seq: object) -> bool:
    return isinstance(seq, (str, bytes))


def is_iterable(seq: Any, include_strings: bool = False) -> bool:
    try:
        iter(seq)
    except TypeError:
        return False
    return include_strings or not is_string(seq)


def is_sequence(seq: object, include_strings: bool = False) -> bool:
    return isinstance(seq, Sequence) and (include_strings or not is_string(seq))
