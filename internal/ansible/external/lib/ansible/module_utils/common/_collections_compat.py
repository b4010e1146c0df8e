"""The older name of collections.abc."""

from collections.abc import Callable, Hashable, Iterable, KeysView, Mapping, MutableMapping, MutableSequence, MutableSet, Sequence, Set

__all__ = ["Callable", "Hashable", "Iterable", "KeysView", "Mapping", "MutableMapping", "MutableSequence", "MutableSet", "Sequence", "Set"]
