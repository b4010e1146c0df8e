"""Values on their way to and from the controller. All but scalars are lists that start with a tag."""

import base64
import datetime
import numbers
import queue
import sys
from collections import UserString
from collections.abc import Iterable, Mapping, MappingView, MutableMapping, Sequence, Set
from typing import Any, Dict, Iterator, List, Optional

from slipway_bridge import channel


class ControllerError(Exception):
    """The controller could not answer."""


class UndefinedError(Exception):
    """Stands in for Jinja's, where that is not loaded."""


def loaded(module: str, name: str, fallback: Any) -> Any:
    """A plugin can only name a class whose module it has imported."""
    return getattr(sys.modules.get(module), name, fallback)


class Undefined:
    """Stands in for Jinja's StrictUndefined, where that is not loaded."""

    def __init__(self, hint: str) -> None:
        self._undefined_message = hint

    def _fail(self, *args: object) -> Any:
        raise UndefinedError(self._undefined_message)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __getitem__(self, key: object) -> Any:
        return self

    __str__ = __bool__ = __len__ = __iter__ = __contains__ = __eq__ = __ne__ = __hash__ = __call__ = __int__ = __float__ = _fail
    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __mod__ = _fail


class Call:
    """One request. While it runs, it may ask the controller questions. A language extends it with values of its own."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.answers: "queue.Queue[Dict[str, Any]]" = queue.Queue()
        self.is_over = False

    def ask(self, question: str, *args: Any) -> Any:
        if self.is_over:
            raise ControllerError("variables can be read only during the call that received them")
        channel.send({"id": self.number, "question": question, "args": self.encode(list(args))})
        answer = self.answers.get()
        if "error" not in answer:
            return self.decode(answer["value"])
        raise self.error_class(answer["undefined"])(answer["error"])

    def error_class(self, is_undefined: bool) -> Any:
        """Returns the exception for a question that the controller could not answer."""
        return UndefinedError if is_undefined else ControllerError

    def undefined_class(self) -> Any:
        return loaded("jinja2.runtime", "StrictUndefined", Undefined)

    def decode(self, data: Any) -> Any:
        if not isinstance(data, list):
            return data
        tag, items = data[0], [self.decode(item) for item in data[1:]]
        if tag == "dict":
            return dict(zip(items[::2], items[1::2]))
        if tag in ("list", "tuple", "set"):
            return {"list": list, "tuple": tuple, "set": set}[tag](items)
        if tag in ("bytes", "text"):
            raw = base64.b64decode(items[0])
            return raw if tag == "bytes" else raw.decode("utf-8", "surrogateescape")
        if tag == "datetime":
            offset = items.pop()
            return datetime.datetime(*items).replace(tzinfo=None if offset is None else datetime.timezone(datetime.timedelta(seconds=offset)))
        if tag == "date":
            return datetime.date(*items)
        if tag == "timedelta":
            return datetime.timedelta(microseconds=items[0])
        if tag == "lazy":
            return Lazy(self, items[0])
        return self.undefined_class()(hint=items[0])

    def encode(self, value: Any) -> Any:
        if isinstance(value, (Undefined, loaded("jinja2.runtime", "Undefined", Undefined))):
            return ["undefined", value._undefined_message]
        if value is None or isinstance(value, (bool, int, float)):
            return value
        if isinstance(value, (str, bytes, bytearray)):
            return self.encode_text(value)
        if isinstance(value, datetime.datetime):
            offset = value.utcoffset()
            return ["datetime", *value.timetuple()[:6], value.microsecond, None if offset is None else int(offset.total_seconds())]
        if isinstance(value, datetime.date):
            return ["date", value.year, value.month, value.day]
        if isinstance(value, datetime.timedelta):
            return ["timedelta", value // datetime.timedelta(microseconds=1)]
        if isinstance(value, Lazy) and not value.changes:
            return ["lazy", value.handle]
        if isinstance(value, Mapping):
            return ["dict", *(self.encode(part) for pair in value.items() for part in pair)]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["namedtuple", ["list", *value._fields], *map(self.encode, value)]
        if isinstance(value, UserString):
            return self.encode_text(str(value))
        if isinstance(value, (Sequence, Set, MappingView)) or hasattr(value, "__next__"):
            tag = "tuple" if isinstance(value, tuple) else "set" if isinstance(value, (set, frozenset)) else "list"
            return [tag, *map(self.encode, value if isinstance(value, Iterable) else ())]
        if isinstance(value, numbers.Number):  # as text, it would be repeated by * and sorted by its digits
            raise TypeError(f"a plugin cannot return a {type(value).__name__}: convert it with int(), float() or str()")
        if any("__str__" in vars(cls) for cls in type(value).__mro__[:-1]):
            return self.encode_text(str(value))
        raise TypeError(f"a plugin cannot return a {type(value).__name__}: return text, a number, a date, a list or a dict")

    def encode_text(self, value: Any) -> Any:
        if not isinstance(value, str):
            return ["bytes", base64.b64encode(value).decode()]
        try:
            value.encode()
        except UnicodeEncodeError:
            return ["text", base64.b64encode(value.encode("utf-8", "surrogateescape")).decode()]
        return value


_REMOVED = object()


class Lazy(MutableMapping):  # type: ignore[type-arg]
    """A mapping that stays on the controller, such as the variables. Changes to it stay here."""

    def __init__(self, call: Call, handle: int, changes: Optional[Dict[Any, Any]] = None) -> None:
        self.call, self.handle, self.changes = call, handle, changes or {}

    def __getitem__(self, key: Any) -> Any:
        found = [self.changes[key]] if key in self.changes else self.call.ask("item", self.handle, key)
        if not found or found[0] is _REMOVED:
            raise KeyError(key)
        return found[0]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.changes[key] = value

    def __delitem__(self, key: Any) -> None:
        self.changes[key] = _REMOVED

    def _keys(self) -> List[Any]:
        return [key for key in dict.fromkeys([*self.call.ask("keys", self.handle), *self.changes]) if self.changes.get(key) is not _REMOVED]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def __repr__(self) -> str:
        return repr(dict(self))

    def __or__(self, other: Any) -> Dict[Any, Any]:
        return {**self, **other}

    def __ror__(self, other: Any) -> Dict[Any, Any]:
        return {**other, **self}

    def additions(self) -> Dict[Any, Any]:
        return {key: value for key, value in self.changes.items() if value is not _REMOVED}

    def copy(self, memo: object = None) -> "Lazy":
        return Lazy(self.call, self.handle, dict(self.changes))

    __copy__ = __deepcopy__ = copy
