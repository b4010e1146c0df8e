"""Performs a request in a fork of the worker, so that whatever it does to its process touches no other request."""

import functools
import json
import os
import socket
import sys
import threading
from typing import IO, Any, Callable, Dict, Tuple

from slipway_bridge import channel
from slipway_bridge.serving import account_of
from slipway_bridge.values import Call

Reply = Dict[str, Any]


class _Answers:
    """Takes the place of a call's queue in the fork."""

    def __init__(self, lines: IO[bytes]) -> None:
        self._lines = lines

    def get(self) -> Any:
        return json.loads(self._lines.readline().decode())


@functools.lru_cache(maxsize=None)
def _lifeline() -> Tuple[int, int]:
    """Returns a pipe that only the worker keeps open for writing, so that its forks notice when it ends."""
    return os.pipe()


def _end_with_worker(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def _work_in_fork(work: Callable[[], Reply], call: Any, file: str, line: socket.socket) -> None:
    lifeline, worker_end = _lifeline()
    os.close(worker_end)
    threading.Thread(target=_end_with_worker, args=(lifeline,), daemon=True).start()
    channel.redirect(line.makefile("wb"))
    call.answers = _Answers(line.makefile("rb"))
    try:
        reply = work()
    except BaseException as error:
        reply = account_of(error, file)
    sys.stdout.flush()
    channel.send({"reply": reply})


def _relay(call: Call, line: socket.socket) -> Any:
    """Passes the fork's questions on until it replies. It returns None if the fork ends first."""
    with line, line.makefile("rb") as messages:
        for text in messages:
            message = json.loads(text.decode())
            if "reply" in message:
                return message["reply"]
            channel.send(message)
            if "question" in message:
                line.sendall(json.dumps(call.answers.get()).encode() + b"\n")
    return None


def in_fork(work: Callable[[], Reply], call: Call, file: str, importing: Any) -> Reply:
    """Returns the reply of work. importing is the lock under which other threads import, which a fork must not see half done."""
    with importing:
        _lifeline()
        ours, theirs = socket.socketpair()
        sys.stdout.flush()
        process = os.fork()
        if process:
            theirs.close()
    if not process:
        try:
            _work_in_fork(work, call, file, theirs)
        finally:
            os._exit(0)
    reply = _relay(call, ours)
    _, status = os.waitpid(process, 0)
    if reply is None:
        how = f"signal {os.WTERMSIG(status)}" if os.WIFSIGNALED(status) else f"exit status {os.WEXITSTATUS(status)}"
        raise ChildProcessError(f"the plugin's process has ended ({how})")
    return dict(reply)
