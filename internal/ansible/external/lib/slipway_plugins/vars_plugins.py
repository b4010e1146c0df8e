"""Runs a vars plugin for one folder, and for a host or some groups."""

import importlib
import os
import re
from typing import Any, Dict

from slipway_plugins import loading
from slipway_plugins.values import Call, vouched


class Entity:
    """A host or a group, where there is no ansible-core to supply their classes."""

    def __init__(self, name: str) -> None:
        self.name = name

    def get_name(self) -> str:
        return self.name

    __str__ = __repr__ = get_name


class Members:
    """Stands for a group's hosts, which are not sent. An empty list would mislead."""

    def refuse(self, *_: Any) -> Any:
        raise NotImplementedError("a vars plugin that reads the members of a group is not supported")

    __iter__ = __len__ = __getitem__ = __contains__ = refuse


def _plugin(request: Dict[str, Any]) -> Any:
    core = loading.prepare_ansible()
    if core is None:
        return loading.import_file(request["module"], request["file"]).VarsModule()
    name = request["name"]
    if "." not in name:
        core.vars_loader.add_directory(os.path.dirname(request["file"]))
    plugin = core.vars_loader.get(name)
    if plugin is None:
        raise ImportError(f"{request['file']} has no VarsModule")
    return plugin


def _entity(about: Dict[str, Any]) -> Any:
    kind = "Host" if "groups" in about else "Group"
    has_core = loading.prepare_ansible() is not None
    make: Any = getattr(importlib.import_module("ansible.inventory." + kind.lower()), kind) if has_core else Entity
    entity = make(about["name"])
    entity.name, entity.vars = about["name"], about["vars"]
    if kind == "Host":
        entity.groups = [_entity(group) for group in about["groups"]]
    else:
        entity.hosts = Members()
    return entity


def _stage(plugin: Any) -> Any:
    try:
        return plugin.get_option("stage")
    except (AttributeError, KeyError):
        return None


def variables_for(request: Dict[str, Any], call: Call) -> Any:
    path, described, is_listed = call.decode(request["args"])
    with loading.lock:
        plugin = _plugin(request)
        entities = [_entity(about) for about in described]
    # A project's plugin has one turn: its place in the setting if it must be enabled there, or else before all those.
    must_be_listed = getattr(plugin, "REQUIRES_ENABLED", getattr(plugin, "REQUIRES_WHITELIST", False))
    if "." not in request["name"] and bool(must_be_listed) != is_listed:
        return {}
    if _stage(plugin) == "inventory":
        raise NotImplementedError("the stage 'inventory' of a vars plugin is not supported: use 'task' or 'all'")
    found = plugin.get_vars(loading.data_loader(path, call), path, entities)
    if any(about["vars"].changes for about in described):
        raise NotImplementedError("a vars plugin that changes the inventory is not supported: return the variables")
    # On an older library, a plugin's attempt to declare its templates has no effect. One that makes none has none to declare.
    with open(request["file"], "rb") as source:
        return vouched(found) if re.search(rb"trust(ed)?_as_template", source.read()) else found
