"""Sizes as people write them."""

import re
from typing import Any, Optional

_PREFIXES = "BKMGTPEZY"


def human_to_bytes(number: Any, default_unit: Optional[str] = None, isbits: bool = False) -> int:
    match = re.fullmatch(r"\s*(\d*\.?\d+)\s*([A-Za-z]+)?\s*", str(number))
    if not match:
        raise ValueError(f"human_to_bytes() can't interpret following string: {number}")
    amount, unit = float(match.group(1)), match.group(2) or default_unit
    if not unit:
        return round(amount)
    prefix = unit[0].upper()
    if prefix not in _PREFIXES:
        raise ValueError(f"human_to_bytes() failed to convert {number} (unit = {unit}). The suffix must be one of {', '.join(_PREFIXES[::-1])}")
    letter, word = ("b", "bit") if isbits else ("B", "byte")
    if len(unit) > 1 and word not in unit.lower() and unit[1:] != letter:
        expected = f"{letter} or {word}" if prefix == "B" else f"{prefix}{letter} or {prefix}"
        raise ValueError(f"human_to_bytes() failed to convert {number}. Value is not a valid string (expect {expected})")
    return round(amount * (1 << 10 * _PREFIXES.index(prefix)))


def bytes_to_human(size: float, isbits: bool = False, unit: Optional[str] = None) -> str:
    fits = [size >= 1 << 10 * power if unit is None else unit.upper() == prefix for power, prefix in enumerate(_PREFIXES)]
    power = max((power for power, fit in enumerate(fits) if fit), default=0)
    word = "bits" if isbits else "Bytes"
    return f"{size / (1 << 10 * power):.2f} {_PREFIXES[power] + word[0] if power else word}"
