"""What an action plugin is given in place of Ansible's task, play context and variables."""

import copy
import types
from typing import Any, Dict, Iterable, List

from slipway_bridge.values import Lazy


class Described:
    """An object of Ansible's, of which the controller has sent some attributes. Any other is refused by name."""

    _kind = ""

    def __init__(self, attributes: Dict[str, Any]) -> None:
        vars(self).update(attributes, _given=copy.deepcopy(attributes))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise NotImplementedError(f"an action plugin's use of {self._kind}.{name} is not supported")

    def copy(self, *args: Any, **kwargs: Any) -> Any:
        return copy.deepcopy(self)

    def refuse_changes(self, heeded: Iterable[str]) -> None:
        """Stops a plugin that has changed an attribute which the controller would take no notice of."""
        for name, value in vars(self).items():
            if name not in heeded and name != "_given" and (name not in self._given or value != self._given[name]):
                raise NotImplementedError(f"an action plugin's change of {self._kind}.{name} is not supported")


class Role(Described):
    _kind = "_task._role"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Role) and vars(self) == vars(other)

    def get_name(self, include_role_fqcn: bool = True) -> Any:
        return self._full_name if include_role_fqcn else self._role_name


class Task(Described):
    _kind = "_task"

    def get_name(self, include_role_fqcn: bool = True) -> Any:
        return self._label

    def get_path(self) -> Any:
        return self._path

    def get_search_path(self) -> List[str]:
        return list(self._search_path)


class PlayContext(Described):
    _kind = "_play_context"


class Variables(Lazy):
    """task_vars. A value that has been read stays here, since a plugin may change it in place and read it again."""

    def __init__(self, source: Lazy) -> None:
        super().__init__(source.call, source.handle, source.changes)
        self.read: Dict[Any, Any] = {}

    def __getitem__(self, key: Any) -> Any:
        if key in self.changes:
            return super().__getitem__(key)
        if key not in self.read:
            value = super().__getitem__(key)
            if isinstance(value, Lazy):
                value = Variables(value)
            original = copy.deepcopy(value) if isinstance(value, (dict, list)) else value
            self.read[key] = types.SimpleNamespace(value=value, original=original)
        return self.read[key].value

    def additions(self) -> Dict[Any, Any]:
        altered = {key: r.value for key, r in self.read.items() if r.value is not r.original and r.value != r.original}
        return {**altered, **super().additions()}

    def copy(self, memo: object = None) -> "Variables":
        other = Variables(super().copy())
        other.read = dict(self.read) if memo is None else copy.deepcopy(self.read)
        return other

    __copy__ = __deepcopy__ = copy
