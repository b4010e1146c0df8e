"""Imports what this machine lacks from the controller: Salt's package, what that needs, and the tree's _utils."""

import functools
import importlib.abc
import importlib.util
import linecache
import os
import sys
import threading
from types import CodeType, ModuleType
from typing import Any, Dict, Optional

# Its "call" is the one that the thread serves.
current = threading.local()


@functools.lru_cache(maxsize=None)
def compiled(text: bytes, path: str) -> CodeType:
    lines = text.decode(errors="replace").splitlines(True)
    linecache.cache[path] = (len(text), None, lines, path)  # so that tracebacks do not look for the file here
    return compile(text, path, "exec", dont_inherit=True)


class Sent(importlib.abc.Loader):
    def __init__(self, source: Dict[str, Any]) -> None:
        self.source = source

    def exec_module(self, module: ModuleType) -> None:
        module.__file__ = self.source["path"]
        if self.source["is_package"]:
            module.__path__ = [os.path.dirname(self.source["path"])]
        exec(compiled(self.source["text"], self.source["path"]), vars(module))


class Finder:
    """Stands first for Salt's package, whose parts must be of one release, and last for all else."""

    def __init__(self, is_for_salt: bool) -> None:
        self.is_for_salt = is_for_salt

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        call = getattr(current, "call", None)
        top = name.partition(".")[0]
        if call is None or self.is_for_salt and top != "salt":
            return None
        if top != name and not isinstance(getattr(sys.modules.get(top), "__loader__", None), Sent):
            return None
        source: Optional[Dict[str, Any]] = call.ask("import", name)
        if source is None and top == "salt" and not self.is_for_salt:
            source = _stand_in(name)
        if source is None:
            return None
        return importlib.util.spec_from_loader(name, Sent(source), is_package=source["is_package"])


def _stand_in(name: str) -> Optional[Dict[str, Any]]:
    """Many modules need no more of Salt than its exceptions."""
    text = {"salt": b"", "salt.exceptions": b"from slipway_salt.exceptions import *"}.get(name)
    return None if text is None else {"text": text, "path": "<" + name + ">", "is_package": name == "salt"}


def install(has_own_salt: bool) -> None:
    if not any(isinstance(finder, Finder) for finder in sys.meta_path):
        sys.meta_path.append(Finder(is_for_salt=False))
        if not has_own_salt:
            sys.meta_path.insert(0, Finder(is_for_salt=True))
