"""Keeps hosts' facts in a cache plugin."""

import functools
from typing import Any

from slipway_plugins import core


@functools.lru_cache(maxsize=None)
def _cache(name: str) -> Any:
    return core.load("cache", name)


def open_cache(name: str) -> None:
    _cache(name)


def load_facts(name: str, host: str) -> Any:
    try:
        return _cache(name).get(host) if _cache(name).contains(host) else None
    except KeyError:  # it has just expired
        return None


def save_facts(name: str, host: str, facts: Any) -> None:
    _cache(name).set(host, facts)


def forget_facts(name: str, host: str) -> None:
    try:
        _cache(name).delete(host)
    except KeyError:
        pass
