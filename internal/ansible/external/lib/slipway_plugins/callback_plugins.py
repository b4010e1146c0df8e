"""Loads a run's callback plugins, and calls their methods."""

import os
import re
import sys
import traceback
import types
from typing import Any, Dict, Iterator, List

from slipway_bridge import channel
from slipway_plugins import core
from slipway_plugins.callback_events import Events
from slipway_plugins.callback_objects import Result
from slipway_plugins.callback_variables import VariableManager, Variables

# The events at which the controller waits, so that a plugin's change of the inventory comes in time.
_OPENINGS = ("playbook_started", "play_started")

_run = types.SimpleNamespace(plugins=[], manager=None, events=None, may_exit=False)


class _FileCache(dict):  # type: ignore[type-arg]
    """A loader's cache whose keys also name the files that the controller has read."""

    listed: List[str] = []

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*self.listed, *super().keys()]))

    def keys(self) -> Any:
        return list(self)


def _place(error: BaseException, files: List[str]) -> str:
    """Returns the last line of a traceback that is in one of the files."""
    real = [os.path.realpath(file) for file in files]
    lines = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__) if os.path.realpath(frame.filename) in real]
    if isinstance(error, SyntaxError):
        lines.append(f"{error.filename}:{error.lineno}")
    return lines[-1] if lines else ", ".join(files)


def _is_wanted(plugin: Any, about: Dict[str, Any]) -> bool:
    if about["is_stdout"]:
        return True
    needs_enabling = getattr(plugin, "CALLBACK_NEEDS_ENABLED", getattr(plugin, "CALLBACK_NEEDS_WHITELIST", False))
    return getattr(plugin, "CALLBACK_TYPE", "") != "stdout" and (about["is_enabled"] or not needs_enabling)


def _start(about: Dict[str, Any]) -> None:
    plugin_class = core.load("callback", about["name"], class_only=True)
    if not _is_wanted(plugin_class, about):
        return
    plugin = core.load("callback", about["name"])
    getattr(plugin, "_init_callback_methods", lambda: None)()
    extra_vars = Variables(_run.manager, {"is_rendered": True})
    options = {name: extra_vars[name] for name in core.option_variables("callback", plugin) if name in _run.manager.extra_vars}
    plugin.set_options(**({"var_options": options} if options else {}))
    _run.plugins.append((plugin, about))
    with open(about["file"], "rb") as source:
        _run.may_exit = _run.may_exit or bool(re.search(rb"\b_?exit\(|SystemExit", source.read()))


def _exit_outcome(error: SystemExit, files: List[str]) -> Dict[str, Any]:
    if not isinstance(error.code, (int, type(None))):
        print(error.code, file=sys.stderr)
    return {"exit": error.code or 0 if isinstance(error.code, (int, type(None))) else 1, "where": _place(error, files)}


def load_callbacks(_: str, wanted: List[Dict[str, Any]], extra_vars: Dict[str, Any]) -> Dict[str, Any]:
    loader = core.data_loader()
    loader._FILE_CACHE = _FileCache()
    _run.manager = VariableManager(loader, extra_vars)
    _run.events = Events(_run.manager, _send)
    for about in wanted:
        try:
            _start(about)
        except SystemExit as error:
            return _exit_outcome(error, [about["file"]])
        except Exception as error:
            reason = f"{_place(error, [about['file']])}: {error}"
            if about["is_stdout"]:
                raise core.ansible("errors").AnsibleError(f"Could not load '{about['name']}' callback plugin: {reason}") from None
            channel.send({"warning": f"Skipping callback plugin '{about['name']}', unable to load: {reason}"})
    return {}


def _methods(plugin: Any, name: str) -> Iterator[Any]:
    if name == "set_play_context":
        yield plugin.set_play_context
        return
    for candidate in name, "v2_on_any":
        # Since 2.19, Ansible calls only the methods that a plugin has of its own.
        if candidate in getattr(plugin, "_implemented_callback_methods", [candidate]) and hasattr(plugin, candidate):
            yield getattr(plugin, candidate)


def _send(name: str, *args: Any, **kwargs: Any) -> None:
    for plugin, about in _run.plugins:
        if getattr(plugin, "disabled", False):
            continue
        for method in _methods(plugin, name):
            own = [arg.for_plugin() if isinstance(arg, Result) else arg for arg in args]
            plugin._current_task_result = own[0] if args and isinstance(args[0], Result) else None
            try:
                method(*own, **kwargs)
            except Exception as error:
                reason = f"{_place(error, [about['file']])}: {type(error).__name__}: {error}"
                channel.send({"warning": f"Failure using method ({name}) in callback plugin '{about['name']}': {reason}"})
        plugin._current_task_result = None


def tell_callbacks(_: str, event: str, about: Dict[str, Any]) -> Dict[str, Any]:
    try:
        getattr(_run.events, event)(about)
    except SystemExit as error:
        return _exit_outcome(error, [about["file"] for _, about in _run.plugins])
    outcome: Dict[str, Any] = {"steers": _run.may_exit or _run.manager.has_lent_inventory}
    changes = _run.manager.inventory_changes() if event in (*_OPENINGS, "task_started") else {}
    if changes and event not in _OPENINGS:
        raise NotImplementedError("a callback plugin's change of the inventory is supported only at the start of a playbook or play")
    if changes:
        outcome["inventory"] = changes
        _run.manager.accept_inventory_changes()
    return outcome
