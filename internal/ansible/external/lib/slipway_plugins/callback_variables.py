"""What a callback plugin is given in place of Ansible's variable manager. The controller has the variables."""

from collections.abc import Mapping, MutableMapping
from typing import Any, Dict, Iterator, Optional

from slipway_plugins import core
from slipway_plugins.mirror import Mirror


class Variables(MutableMapping):  # type: ignore[type-arg]
    """The variables of a host, a play or a task. Each is fetched when it is read, so a plugin may keep the mapping."""

    def __init__(self, manager: "VariableManager", where: Dict[str, Any]) -> None:
        self._manager, self._where = manager, where
        self._own: Dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name in self._own:
            return self._own[name]
        if name == "vars":
            return self
        if name == "hostvars":
            return HostVariables(self._manager)
        found = core.ask("variable", self._where, name)
        if not found:
            raise KeyError(name)
        return found[0]

    def __setitem__(self, name: str, value: Any) -> None:
        self._own[name] = value

    def __delitem__(self, name: str) -> None:
        del self._own[name]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys([*core.ask("variable_names", self._where), *self._own]))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def copy(self) -> "Variables":
        other = Variables(self._manager, self._where)
        other._own = dict(self._own)
        return other


class HostVariables(Mapping):  # type: ignore[type-arg]
    """hostvars."""

    def __init__(self, manager: "VariableManager") -> None:
        self._manager = manager

    def __getitem__(self, host: str) -> Variables:
        if self._manager.mirror().data.get_host(host) is None:
            raise KeyError(host)
        return Variables(self._manager, {"host": host, "is_rendered": True})

    def __iter__(self) -> Iterator[str]:
        return iter(self._manager.mirror().data.hosts)

    def __len__(self) -> int:
        return len(self._manager.mirror().data.hosts)


class VariableManager:
    def __init__(self, loader: Any, extra_vars: Dict[str, Any]) -> None:
        self._loader, self._extra_vars, self.extra_vars = loader, extra_vars, extra_vars
        self._hostvars = HostVariables(self)
        self._mirror: Optional[Mirror] = None
        self._inventory_manager: Any = None
        # This is set once a plugin has had the inventory in its hands, and so may have changed it.
        self.has_lent_inventory = False

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a callback plugin's use of the variable manager's {name} is not supported")

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **options: Any) -> Variables:
        where = {"host": host and host.name, "play": play and play._uuid, "task": task and task._uuid}
        return Variables(self, {key: name for key, name in where.items() if name})

    @property
    def _inventory(self) -> Any:
        self.has_lent_inventory = True
        self.mirror()
        return self._inventory_manager

    def mirror(self) -> Mirror:
        if self._mirror is None:
            if self._inventory_manager is None:
                arguments = core.ansible("context").CLIARGS
                sources = list(arguments.get("inventory") or ())
                self._inventory_manager = core.ansible("inventory.manager").InventoryManager(self._loader, sources, parse=False)
                self._inventory_manager.subset(arguments.get("subset"))
            self._mirror = Mirror(core.ask("inventory"))
            self._inventory_manager._inventory = self._mirror.data
            self._inventory_manager.clear_caches()
        return self._mirror

    def host(self, name: str) -> Any:
        found = self.mirror().data.get_host(name)
        if found is None:  # the run has added it since
            self._mirror = None
            found = self.mirror().data.get_host(name)
        return found or core.ansible("inventory.host").Host(name)

    def inventory_changes(self) -> Dict[str, Any]:
        return self._mirror.changes() if self._mirror and self.has_lent_inventory else {}

    def accept_inventory_changes(self) -> None:
        """Drops the mirror, since the controller is about to make the same changes."""
        self._mirror = None

    def forget_inventory(self) -> None:
        self._mirror = None
        if self.has_lent_inventory:
            self.mirror()  # a plugin may have kept the manager
