"""Runs commands and copies files through a connection plugin."""

import collections
import contextlib
import os
import tempfile
import threading
from typing import Any, Dict, Iterator, List, Optional

from slipway_plugins import become_plugins, core

# Both are by the controller's key for a connection. A plugin does one thing at a time.
_open: Dict[str, Any] = {}
_turns: Dict[str, Any] = collections.defaultdict(threading.Lock)


def describe_connection(name: str) -> Dict[str, Any]:
    plugin = core.load("connection", name, class_only=True)
    if issubclass(plugin, core.ansible("plugins.connection").NetworkConnectionBase) or plugin.force_persistence:
        raise NotImplementedError("it is for network devices, which are not supported")
    if ".ps1" in plugin.module_implementation_preferences or getattr(plugin, "_shell_type", "") in ("powershell", "cmd"):
        raise NotImplementedError("it is for Windows, which is not supported")
    return {"variables": core.option_variables("connection", plugin), "takes_input": bool(plugin.has_pipelining)}


def _connect(name: str, settings: Dict[str, Any]) -> Any:
    context = core.ansible("playbook.play_context").PlayContext()
    for keyword, value in settings["keywords"].items():
        setattr(context, keyword, value)
    context.executable = "/bin/sh"
    plugin = core.load("connection", name, context, None, task_uuid="", ansible_playbook_pid=str(os.getppid()))
    plugin.set_options(task_keys=settings["keywords"], var_options=settings["variables"])
    plugin._shell.set_options()
    return plugin


@contextlib.contextmanager
def _using(name: str, key: str, settings: Dict[str, Any]) -> Iterator[Any]:
    with _turns[key]:
        if key not in _open:
            _open[key] = _connect(name, settings)
        yield _open[key]


def _as_bytes(stream: Any) -> bytes:
    data = stream.read() if hasattr(stream, "read") else stream or b""
    return data.encode("utf-8", "surrogateescape") if isinstance(data, str) else bytes(data)


def run_command(name: str, key: str, settings: Dict[str, Any], become: Optional[Dict[str, Any]], command: str, data: bytes) -> List[Any]:
    with _using(name, key, settings) as plugin:
        plugin.set_become_plugin(become and become_plugins.configured(become))
        if plugin.become:
            plugin._shell.executable = "/bin/sh"
            command = plugin.become.build_become_command(command, plugin._shell)
        code, stdout, stderr = plugin.exec_command(command, in_data=data or None, sudoable=bool(become))
        return [code or 0, _as_bytes(stdout), _as_bytes(stderr)]


def put_content(name: str, key: str, settings: Dict[str, Any], content: bytes, path: str) -> None:
    with _using(name, key, settings) as plugin, tempfile.TemporaryDirectory() as folder:
        # The folder is private. Some plugins keep the file's mode but not its owner, so the file is not.
        source = os.path.join(folder, os.path.basename(path))
        with open(source, "wb") as file:
            file.write(content)
        os.chmod(source, 0o644)
        plugin.set_become_plugin(None)
        plugin.put_file(source, path)


def connection_option(name: str, key: str, settings: Dict[str, Any], option: str) -> List[Any]:
    with _using(name, key, settings) as plugin:
        try:
            return [plugin.get_option(option)]
        except KeyError:
            return []


def close_connection(_: str, key: str, settings: Dict[str, Any]) -> None:
    with _turns[key]:
        plugin = _open.pop(key, None)
        if plugin is not None:
            plugin.close()
