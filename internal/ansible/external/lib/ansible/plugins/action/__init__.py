"""The base of action plugins. Whoever loads one adds the methods that reach the host."""

from typing import Any, Dict, FrozenSet

from ansible.errors import AnsibleActionFail, AnsibleActionSkip
from ansible.utils.display import Display


class ActionBase:
    BYPASS_HOST_LOOP = False
    TRANSFERS_FILES = False
    _VALID_ARGS: FrozenSet[str] = frozenset()
    _display = Display()
    _early_needs_tmp_path: Any

    def __init__(self, task: Any, connection: Any, play_context: Any, loader: Any, templar: Any, shared_loader_obj: Any = None) -> None:
        self._task, self._connection, self._play_context = task, connection, play_context
        self._loader, self._templar, self._shared_loader_obj = loader, templar, shared_loader_obj
        self._supports_check_mode, self._supports_async = getattr(self, "_supports_check_mode", True), False

    def run(self, tmp: object = None, task_vars: object = None) -> Dict[str, Any]:
        if self._task.check_mode and not self._supports_check_mode:
            raise AnsibleActionSkip(f"This action ({self._task.action}) does not support check mode.")
        unknown = [name for name in self._task.args if name not in self._VALID_ARGS]
        if self._VALID_ARGS and unknown:
            raise AnsibleActionFail(f"Invalid options for {self._task.action}: {','.join(unknown)}")
        self._early_needs_tmp_path()
        return {}

    def cleanup(self, force: bool = False) -> None:
        """Is called after run, for a plugin that has something to clean up."""
