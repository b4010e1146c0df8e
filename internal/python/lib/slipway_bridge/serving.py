"""Runs each request in a thread of its own, so that one that waits holds up no other, or else all in the main thread."""

import atexit
import importlib
import json
import os
import queue
import signal
import sys
import threading
import traceback
from typing import IO, Any, Callable, Dict, Optional

from slipway_bridge import channel
from slipway_bridge.values import Call


def account_of(error: BaseException, file: str) -> Dict[str, Any]:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if os.path.realpath(frame.filename) == os.path.realpath(file)]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    return {
        "error": str(error).encode(errors="replace").decode(),
        "class": repr(type(error)),
        "families": [cls.__name__ for cls in type(error).__mro__],
        "line": lines[-1] if lines else 0,
    }


def _answer(program: Any, request: Dict[str, Any], calls: Dict[int, Call]) -> None:
    call = calls[request["id"]]
    try:
        reply = program.perform(request, call)
    except BaseException as error:
        reply = account_of(error, request.get("file", ""))
    call.is_over = True
    del calls[call.number]
    try:
        sys.stdout.flush()
    except OSError:
        pass  # the controller writes to the same place and reports the failure; it must still get its reply
    channel.send({"id": call.number, **reply})


def _receive(requests: IO[bytes], program: Any, calls: Dict[int, Call], begin: Callable[[Dict[str, Any]], None]) -> None:
    """Passes each request to begin, and each answer to the call that waits for it, until the controller stops."""
    for line in requests:
        if not line.endswith(b"\n"):
            break  # the controller gave up in the middle of a message
        message = json.loads(line.decode())
        if message["id"] in calls:
            calls[message["id"]].answers.put(message)
        else:
            calls[message["id"]] = program.Call(message["id"])
            begin(message)


def _leave() -> None:
    atexit._run_exitfuncs()  # libraries remove their temporary folders there
    os._exit(0)  # without waiting for what a plugin has left running


def _serve_serially(requests: IO[bytes], program: Any) -> None:
    """Returns if the controller stops between two calls, so that Python waits for the plugins' threads."""
    calls: Dict[int, Call] = {}
    waiting: "queue.Queue[Optional[Dict[str, Any]]]" = queue.Queue()

    def receive() -> None:
        _receive(requests, program, calls, waiting.put)
        if calls:
            _leave()
        waiting.put(None)

    threading.Thread(target=receive, daemon=True).start()
    for request in iter(waiting.get, None):
        _answer(program, request, calls)


def serve(requests: IO[bytes], main: str, settings: Dict[str, Any], is_serial: bool) -> None:
    channel.settings.update(settings)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for descriptor in 3, 4:
        os.set_inheritable(descriptor, False)
    program = importlib.import_module(main)
    if is_serial:
        _serve_serially(requests, program)
        return
    calls: Dict[int, Call] = {}
    _receive(requests, program, calls, lambda request: threading.Thread(target=_answer, args=(program, request, calls), daemon=True).start())
    _leave()
