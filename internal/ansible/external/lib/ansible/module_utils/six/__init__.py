"""The Python 3 side of six."""

import io
from typing import Any, Callable, Iterator, Mapping, Optional

from ansible.module_utils.six import moves as moves

PY2 = False
PY3 = True
string_types = (str,)
integer_types = (int,)
class_types = (type,)
text_type = str
binary_type = bytes
unichr = chr
StringIO = io.StringIO
BytesIO = io.BytesIO
print_ = print


def b(s: str) -> bytes:
    return s.encode("latin-1")


def u(s: str) -> str:
    return s


def ensure_text(s: Any, encoding: str = "utf-8", errors: str = "strict") -> str:
    return s if isinstance(s, str) else str(s, encoding, errors)


ensure_str = ensure_text


def ensure_binary(s: Any, encoding: str = "utf-8", errors: str = "strict") -> bytes:
    return s if isinstance(s, bytes) else bytes(s, encoding, errors)


def iteritems(d: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(d.items())


def iterkeys(d: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(d.keys())


def itervalues(d: Mapping[Any, Any]) -> Iterator[Any]:
    return iter(d.values())


def raise_from(value: BaseException, from_value: Optional[BaseException]) -> None:
    raise value from from_value


def reraise(tp: Any, value: Any, tb: Any = None) -> None:
    raise (tp() if value is None else value).with_traceback(tb)


def with_metaclass(meta: Any, *bases: type) -> Any:
    return meta("Base", bases, {})


def add_metaclass(metaclass: Any) -> Callable[[type], Any]:
    def rebuild(cls: type) -> Any:
        generated = ("__dict__", "__weakref__", *vars(cls).get("__slots__", ()))
        return metaclass(cls.__name__, cls.__bases__, {name: member for name, member in vars(cls).items() if name not in generated})

    return rebuild
