"""Lines of JSON: requests arrive on descriptor 3, and replies leave on 4."""

import json
import threading
from typing import Any, Dict

settings: Dict[str, Any] = {}

_replies = open(4, "wb")
_sending = threading.Lock()


def send(message: Dict[str, Any]) -> None:
    line = json.dumps(message).encode() + b"\n"
    with _sending:
        _replies.write(line)
        _replies.flush()
