"""The base of vars plugins."""

from typing import Any

from ansible.utils.display import Display


class BaseVarsPlugin:
    _display = Display()

    def get_vars(self, loader: Any, path: str, entities: Any) -> Any:
        self._basedir = path
