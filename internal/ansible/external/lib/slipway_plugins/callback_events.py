"""Turns each of the controller's events into the calls that Ansible makes of its callback plugins."""

from typing import Any, Callable, Dict

from slipway_plugins import callback_objects as objects
from slipway_plugins import core
from slipway_plugins.callback_variables import VariableManager

About = Dict[str, Any]


def _snapshot(data: Any) -> Any:
    """Returns a copy that can be compared without opening a vault."""
    return core.Call(0).encode(data)


class Events:
    """Its public methods are named as in package callback."""

    def __init__(self, manager: VariableManager, send: Callable[..., None]) -> None:
        self._manager, self._send = manager, send
        self._play: Any = None
        self._tasks: Dict[str, Any] = {}

    def _task(self, about: About) -> Any:
        """A task is described in the first event that names it."""
        if "attributes" in about:
            self._tasks[about["key"]] = objects.task(about, self._play, self._manager)
        return self._tasks[about["key"]]

    def _note_files(self) -> None:
        """Plugins learn of the project's files from the loader's cache. The loader reads those that they ask it for."""
        self._manager._loader._FILE_CACHE.listed = core.ask("files")

    def playbook_started(self, about: About) -> None:
        self._manager._loader.set_basedir(about["dir"])
        self._note_files()
        self._send("v2_playbook_on_start", objects.playbook(about, self._manager))

    def prompting(self, about: About) -> None:
        name = about["name"]
        rest = [about.get(key) for key in ("encrypt", "confirm", "salt_size", "salt", "default", "unsafe")]
        self._send("v2_playbook_on_vars_prompt", name, about.get("private", True), about.get("prompt", name), *rest)

    def play_started(self, about: About) -> None:
        self._play, self._tasks = objects.play(about, self._manager), {}
        self._manager.forget_inventory()
        self._note_files()
        written = _snapshot(self._play.vars)
        self._send("set_play_context", core.ansible("playbook.play_context").PlayContext(self._play))
        self._send("v2_playbook_on_play_start", self._play)
        if _snapshot(self._play.vars) != written:
            raise NotImplementedError("a callback plugin's change of a play's vars is not supported")

    def no_hosts_matched(self, about: About) -> None:
        self._send("v2_playbook_on_no_hosts_matched")

    def no_hosts_left(self, about: About) -> None:
        self._send("v2_playbook_on_no_hosts_remaining")

    def task_started(self, about: About) -> None:
        task = self._task(about["task"])
        written = _snapshot(task.args)
        if about["is_handler"]:
            self._send("v2_playbook_on_handler_task_start", task)
        else:
            self._send("v2_playbook_on_task_start", task, is_conditional=False)
        if _snapshot(task.args) != written:
            raise NotImplementedError("a callback plugin's change of a task's args is not supported")

    def host_started(self, about: About) -> None:
        self._send("v2_runner_on_start", self._manager.host(about["host"]), self._task(about["task"]))

    def result(self, about: About) -> None:
        ran = objects.task_as_run(self._task(about["task"]), about["as_run"])
        result = objects.Result(about, self._manager.host(about["host"]), ran)
        if about["has_diff"]:
            self._send("v2_on_file_diff", result)
        self._send(about["method"], result, **about["options"])

    def notified(self, about: About) -> None:
        self._send("v2_playbook_on_notify", self._task(about["task"]), self._manager.host(about["host"]))

    def included(self, about: About) -> None:
        task = self._task(about["task"])
        included = core.ansible("playbook.included_file").IncludedFile(about["name"], {}, about["vars"], task, about["is_role"])
        included._hosts = [self._manager.host(name) for name in about["hosts"]]
        self._send("v2_playbook_on_include", included)

    def note(self, about: About) -> None:
        core.display().verbose(about["text"], caplevel=about["verbosity"] - 1)

    def finished(self, about: About) -> None:
        self._send("v2_playbook_on_stats", objects.stats(about))
