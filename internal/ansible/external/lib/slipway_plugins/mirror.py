"""A copy of the controller's inventory in Ansible's own classes, which can tell what a plugin has done to it."""

from typing import Any, Dict

from slipway_plugins import core
from slipway_plugins.values import vouched


def _changed_vars(owner: str, before: Dict[str, Any], after: Dict[str, Any]) -> Any:
    for name in before:
        if name not in after:
            raise NotImplementedError(f"a plugin's removal of the variable '{name}' from '{owner}' is not supported")
    return vouched({name: value for name, value in after.items() if name not in before or value is not before[name]})


class Mirror:
    def __init__(self, described: Dict[str, Any]) -> None:
        self.data = core.ansible("inventory.data").InventoryData()
        self._hosts, self._groups = described["hosts"], described["groups"]
        for name, variables in self._hosts.items():
            self.data.add_host(name)
            self.data.hosts[name].vars = dict(variables)
        group_class = core.ansible("inventory.group").Group
        for name in self._groups:
            # The controller has vetted the name, and warned of it if need be.
            self.data.groups.setdefault(name, group_class("unnamed")).name = name
        for name, about in self._groups.items():
            group = self.data.groups[name]
            group.vars, group.priority = dict(about["vars"]), about["priority"]
            for child in about["children"]:
                group.add_child_group(self.data.groups[child])
        for name, about in self._groups.items():
            for host in about["hosts"]:
                self.data.groups[name].add_host(self.data.hosts[host])

    def changes(self) -> Dict[str, Any]:
        """Returns the hosts and groups that are new or differ, for external.changeInventory. It is empty if none do."""
        for kind, before, after in ("host", self._hosts, self.data.hosts), ("group", self._groups, self.data.groups):
            for name in before:
                if name not in after:
                    raise NotImplementedError(f"a plugin's removal of the {kind} '{name}', which another source has added, is not supported")
        hosts, groups = {}, {}
        for name, host in self.data.hosts.items():
            variables = _changed_vars(name, self._hosts.get(name, {}), host.vars)
            if variables or name not in self._hosts:
                hosts[name] = variables
        for name, group in self.data.groups.items():
            about = self._changed_group(name, group)
            if about:
                groups[name] = about
        return {"hosts": hosts, "groups": groups} if hosts or groups else {}

    def _changed_group(self, name: str, group: Any) -> Dict[str, Any]:
        before = self._groups.get(name, {"vars": {}, "hosts": [], "children": [], "priority": None})
        members, known_children = [host.name for host in group.hosts], set(before["children"])
        about = {
            "vars": _changed_vars(name, before["vars"], group.vars),
            "hosts": None if members == before["hosts"] else members,
            "children": [child.name for child in group.child_groups if child.name not in known_children],
            "priority": group.priority,
        }
        differs = about["vars"] or about["hosts"] is not None or about["children"] or group.priority != before["priority"]
        return about if differs else {}
