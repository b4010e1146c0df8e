"""Keeps the values of no_log arguments out of results."""

import datetime
from collections.abc import Mapping, Sequence, Set
from typing import Any, Iterable

from ansible.module_utils.common.text.converters import to_text

PLACEHOLDER = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"


def remove_values(value: Any, no_log_strings: Iterable[Any]) -> Any:
    secrets = sorted((to_text(secret) for secret in no_log_strings), key=len, reverse=True)

    def masked(item: Any) -> Any:
        if isinstance(item, (str, bytes)):
            text = to_text(item)
            if text in secrets:
                return PLACEHOLDER
            for secret in secrets:
                text = text.replace(secret, "********")
            return text
        if isinstance(item, Mapping):
            return {key: masked(member) for key, member in item.items()}
        if isinstance(item, (Sequence, Set)):
            return [masked(member) for member in item]
        if isinstance(item, datetime.date):
            return item.isoformat()
        if item is None or isinstance(item, bool):
            return item
        if isinstance(item, (int, float)):
            return PLACEHOLDER if any(secret in str(item) for secret in secrets) else item
        raise TypeError(f"Value of unknown type: {type(item)}, {item}")

    return masked(value)
