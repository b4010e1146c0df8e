"""Runs an action plugin. As in Ansible, each use has a process of its own."""

import functools
import importlib
import types
from typing import Any, Dict

from slipway_bridge import channel, forking
from slipway_bridge.values import Lazy
from slipway_plugins import action_methods, loading
from slipway_plugins.connection import Connection
from slipway_plugins.task import PlayContext, Role, Task, Variables
from slipway_plugins.templating import Templar
from slipway_plugins.values import Call


class NativeAction:
    """One of Slipway's own actions, as a plugin calls it."""

    def __init__(self, name: str, task: Task, connection: Connection, play_context: PlayContext, templar: Any, **others: Any) -> None:
        self._name, self._task, self._connection, self._play_context = name, task, connection, play_context
        self._templar = templar

    def run(self, tmp: object = None, task_vars: Any = None) -> Dict[str, Any]:
        manner = action_methods.manner_of(self._task, self._play_context, task_vars)
        manner["variables"] = task_vars.additions() if isinstance(task_vars, Lazy) else dict(task_vars or {})
        return self._connection.run(self._name, self._task.args, **manner)


class PluginLoader:
    """The action_loader or module_loader of _shared_loader_obj."""

    def __init__(self, call: Call, is_for_modules: bool) -> None:
        self._call, self._is_for_modules = call, is_for_modules

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"an action plugin's use of a plugin loader's {name} is not supported")

    def has_plugin(self, name: str, collection_list: object = None) -> bool:
        return self._call.ask("find", name, self._is_for_modules) is not None

    __contains__ = has_plugin

    def get(self, name: str, collection_list: object = None, **parts: Any) -> Any:
        found = self._call.ask("find", name, False)
        if found is None:
            return None
        return _instance(found, parts) if found else NativeAction(name, **parts)


@functools.lru_cache(maxsize=None)
def _prepare() -> None:
    loading.prepare_ansible()
    action_methods.install(importlib.import_module("ansible.plugins.action").ActionBase)
    importlib.import_module("ansible.errors")
    if channel.settings["has_core"]:  # or else each fork would import these
        importlib.import_module("ansible.parsing.dataloader")
        importlib.import_module("ansible.template")


def _instance(source: Dict[str, Any], parts: Dict[str, Any]) -> Any:
    plugin = loading.import_file(source["module"], source["file"]).ActionModule(**parts)
    vars(plugin).update(_shared_loader_obj=parts["shared_loader_obj"], _load_name=source["name"], _original_path=source["file"])
    return plugin


def _run(request: Dict[str, Any], call: Call) -> Dict[str, Any]:
    described, context = call.decode(request["args"])
    described["_role"] = described["_role"] and Role(described["_role"])
    variables, connection = Variables(Lazy(call, 0)), Connection(call)
    loader = loading.data_loader(request["base"], call)
    loaders = types.SimpleNamespace(action_loader=PluginLoader(call, False), module_loader=PluginLoader(call, True))
    task = Task(described)
    plugin = _instance(
        request,
        {
            "task": task,
            "connection": connection,
            "play_context": PlayContext(context),
            "loader": loader,
            "templar": Templar(call, variables, loader),
            "shared_loader_obj": loaders,
        },
    )
    if getattr(plugin, "BYPASS_HOST_LOOP", False) and not task._runs_once:
        raise NotImplementedError("an inherited BYPASS_HOST_LOOP is not supported: set it to True in the plugin's own file")
    errors: Any = importlib.import_module("ansible.errors")
    try:
        return {"result": plugin.run(task_vars=variables)}
    except (errors.AnsibleActionFail, errors.AnsibleActionSkip) as error:
        verdict = "skipped" if isinstance(error, errors.AnsibleActionSkip) else "failed"
        result = error.result_contribution if hasattr(error, "result_contribution") else error.result
        return {"result": {"msg": str(error), **result, verdict: True}, "is_final": True}
    finally:
        plugin.cleanup()
        for folder in list(connection.folders):
            connection.remove_folder(folder)
        getattr(loader, "cleanup_all_tmp_files", lambda: None)()


def perform(request: Dict[str, Any], call: Call) -> Dict[str, Any]:
    with loading.lock:
        _prepare()
        loading.import_file(request["module"], request["file"])
    return forking.in_fork(lambda: {"value": call.encode(_run(request, call))}, call, request["file"], loading.lock)
