"""Builds Ansible's playbooks, plays, tasks and results from the controller's descriptions of them."""

import copy
import functools
from typing import Any, Dict

from slipway_plugins import core


def _unsupported(name: str) -> Any:
    def refuse(self: Any) -> None:
        raise NotImplementedError(f"a callback plugin's use of a play's {name} is not supported")

    return property(refuse, lambda self, value: None)


@functools.lru_cache(maxsize=None)
def _class(module: str, name: str) -> Any:
    """Extends one of Ansible's classes with the methods that would otherwise need the whole tree of a playbook."""
    members: Dict[str, Any] = {"get_path": lambda self: self._place, "get_name": lambda self, include_role_fqcn=True: self._label}
    if name == "Play":
        members.update({part: _unsupported(part) for part in ("pre_tasks", "tasks", "post_tasks", "handlers", "get_tasks", "compile")})
    return type(name, (getattr(core.ansible("playbook." + module), name),), members)


def _fill(made: Any, about: Dict[str, Any], manager: Any) -> Any:
    made._uuid, made._label, made._place, made._ds = about["id"], about["label"], about["path"], about["source"]
    made._variable_manager, made._loader = manager, manager._loader
    for name, value in about["attributes"].items():
        setattr(made, name, value)
    return made


def _role(about: Dict[str, Any], owner: Any) -> Any:
    made = core.ansible("playbook.role").Role(play=owner)
    made._role_name, made._role_collection, made._role_path = about["name"], about["collection"] or None, about["path"]
    return made


def play(about: Dict[str, Any], manager: Any) -> Any:
    made = _fill(_class("play", "Play")(), about, manager)
    made.roles = [_role(role, made) for role in about["roles"]]
    return made


def playbook(about: Dict[str, Any], manager: Any) -> Any:
    made = core.ansible("playbook").Playbook(manager._loader)
    made._file_name, made._basedir = about["path"] or "__adhoc_playbook__", about["dir"]
    made._entries = [play(entry, manager) for entry in about["plays"]]
    return made


def task(about: Dict[str, Any], owner: Any, manager: Any) -> Any:
    module = {"Task": "task", "Handler": "handler", "TaskInclude": "task_include", "IncludeRole": "role_include"}[about["class"]]
    role = about["role"] and _role(about["role"], owner)
    made = _class(module, about["class"])(block=core.ansible("playbook.block").Block(play=owner), role=role)
    # Newer releases work this out, and let nobody set it.
    made._resolved_action = vars(made)["resolved_action"] = about["resolved_action"]
    made.loop_control = core.ansible("playbook.loop_control").LoopControl()
    for name, value in about["loop_control"].items():
        setattr(made.loop_control, name, value)
    return _fill(made, about, manager)


def task_as_run(written: Any, attributes: Dict[str, Any]) -> Any:
    """Returns a copy of a task with what it came to on one host."""
    made = object.__new__(type(written))
    vars(made).update(vars(written))
    for name, value in attributes.items():
        setattr(made, name, value)
    return made


def stats(about: Dict[str, Any]) -> Any:
    made = core.ansible("executor.stats").AggregateStats()
    for host, counts in about["tallies"].items():
        made.processed[host] = 1
        for name, count in counts.items():
            if count:
                getattr(made, name)[host] = count
    made.custom = about["custom"]
    return made


class Result:
    """What a task has done on a host. Each method of each plugin gets a copy of its own."""

    def __init__(self, about: Dict[str, Any], host: Any, ran: Any) -> None:
        self._about, self._host, self._task = about, host, ran

    def for_plugin(self) -> Any:
        results, data = core.ansible("executor.task_result"), copy.deepcopy(self._about["data"])
        fields = {"name": self._task.name, "args": self._task.args, "action": self._task.action, "ignore_errors": self._task.ignore_errors}
        if not hasattr(results, "CallbackTaskResult"):
            return results.TaskResult(self._host, self._task, data, fields)
        summaries = self._summaries(data)
        if hasattr(results, "_RawTaskResult"):
            return results.CallbackTaskResult(self._host, self._task, {**data, **summaries}, fields)
        # Since 2.21 a result is an object, and the dict that plugins read is made from it when they first ask.
        status = {self._about["status"]: True} if self._about["status"] != "ok" else {}
        unified = core.ansible("_internal._task").UnifiedTaskResult.from_action_result_dict({"changed": bool(data.get("changed")), **summaries})
        for name, value in status.items():
            setattr(unified, name, value)
        made = results.CallbackTaskResult(self._host, self._task, unified)
        vars(made)["result"] = data
        return made

    def _summaries(self, data: Dict[str, Any]) -> Dict[str, Any]:
        """Returns the objects in which results have held their messages since 2.19."""
        messages = core.ansible("module_utils._internal._messages")
        found: Dict[str, Any] = {}
        if isinstance(data.get("warnings"), list):
            found["warnings"] = [messages.WarningSummary(event=messages.Event(msg=str(text))) for text in data["warnings"]]
        if isinstance(data.get("deprecations"), list):
            notices = [notice if isinstance(notice, dict) else {"msg": notice} for notice in data["deprecations"]]
            found["deprecations"] = [
                messages.DeprecationSummary(event=messages.Event(msg=str(notice.get("msg"))), version=notice.get("version") and str(notice["version"]))
                for notice in notices
            ]
        if "exception" in data:
            event = messages.Event(msg=f"Task failed: {data.get('msg', 'Unknown error.')}", formatted_source_context="Origin: " + self._task.get_path())
            found["exception"] = messages.ErrorSummary(event=event)
        return found
