"""Runs each request in a thread of its own, so that one that waits holds up no other."""

import atexit
import json
import os
import signal
import sys
import threading
import traceback
from typing import IO, Any, Dict

from slipway_plugins import channel, loading
from slipway_plugins.templating import leading_arguments
from slipway_plugins.values import Call, Lazy


def _perform(request: Dict[str, Any], call: Call) -> Any:
    if request["kind"] == "lookup":
        variables = Lazy(call, 0)
        plugin = loading.lookup(request, call, variables)
        return plugin.run(call.decode(request["args"]), variables=variables, **call.decode(request["kwargs"]))
    functions = loading.functions(request)
    if not request["name"]:
        return list(functions)
    if channel.settings["has_core"] and request["has_marked_text"]:
        loading.prepare_core()
    function = functions[request["name"]]
    return function(*leading_arguments(function, call), *call.decode(request["args"]), **call.decode(request["kwargs"]))


def _account_of(error: BaseException, file: str) -> Dict[str, Any]:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if os.path.realpath(frame.filename) == os.path.realpath(file)]
    if isinstance(error, SyntaxError) and error.filename == file:
        lines.append(error.lineno)
    families = [cls.__name__ for cls in type(error).__mro__]
    return {
        "error": str(error).encode(errors="replace").decode(),
        "class": repr(type(error)),
        "type": families[0],
        "line": lines[-1] if lines else 0,
        "undefined": "UndefinedError" in families or "AnsibleUndefinedVariable" in families,
    }


def _answer(request: Dict[str, Any], calls: Dict[int, Call]) -> None:
    call = calls[request["id"]]
    try:
        reply = {"value": call.encode(_perform(request, call)), "unsafe": call.saw_unsafe}
    except BaseException as error:
        reply = _account_of(error, request["file"])
    call.is_over = True
    del calls[call.number]
    sys.stdout.flush()
    channel.send({"id": call.number, **reply})


def serve(requests: IO[bytes], settings: Dict[str, Any]) -> None:
    channel.settings.update(settings)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    for descriptor in 3, 4:
        os.set_inheritable(descriptor, False)
    calls: Dict[int, Call] = {}
    for line in requests:
        message = json.loads(line.decode())
        if message["id"] in calls:
            calls[message["id"]].answers.put(message)
        else:
            calls[message["id"]] = Call(message["id"])
            threading.Thread(target=_answer, args=(message, calls), daemon=True).start()
    atexit._run_exitfuncs()  # ansible-core removes its temporary folder there
    os._exit(0)  # without waiting for what a plugin has left running
