"""Lines of JSON: requests arrive on descriptor 3, and replies leave on 4."""

import json
import os
import threading
import types
from typing import IO, Any, Dict

settings: Dict[str, Any] = {}

_way = types.SimpleNamespace(replies=open(4, "wb", closefd=False), sending=threading.Lock())


def send(message: Dict[str, Any]) -> None:
    line = json.dumps(message).encode() + b"\n"
    with _way.sending:
        _way.replies.write(line)
        _way.replies.flush()


def redirect(replies: IO[bytes]) -> None:
    """Makes a fork send to its parent, and let go of the controller's pipes."""
    with open(os.devnull, "r+b") as nothing:
        for descriptor in 3, 4:
            os.dup2(nothing.fileno(), descriptor, inheritable=False)
    # The old stream is kept, since closing it would wait for a thread that the fork does not have.
    _way.inherited, _way.replies, _way.sending = _way.replies, replies, threading.Lock()
