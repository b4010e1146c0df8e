"""Asks a become plugin how to run a command as another user. The controller runs it, and answers the prompt."""

from typing import Any, Dict

from slipway_plugins import core


def configured(settings: Dict[str, Any]) -> Any:
    plugin = core.load("become", settings["name"])
    plugin.set_options(task_keys=settings["keywords"], var_options=settings["variables"])
    return plugin


def _shell() -> Any:
    shell = core.load("shell", "sh")
    shell.executable = "/bin/sh"
    return shell


def describe_become(name: str) -> Dict[str, Any]:
    plugin = core.load("become", name)
    if plugin.name == "runas":
        raise NotImplementedError("it is for Windows, which is not supported")
    needs_terminal = bool(plugin.require_tty) or not getattr(plugin, "pipelining", True)
    return {"variables": core.option_variables("become", plugin), "needs_terminal": needs_terminal}


def password_of(_: str, settings: Dict[str, Any]) -> str:
    try:
        return str(configured(settings).get_option("become_pass") or "")
    except KeyError:  # it has no such option
        return ""


def wrap_command(_: str, settings: Dict[str, Any], command: str) -> Dict[str, Any]:
    plugin = configured(settings)
    return {"line": plugin.build_become_command(command, _shell()), "prompt": plugin.prompt}


def is_prompt(_: str, settings: Dict[str, Any], prompt: Any, output: bytes) -> bool:
    plugin = configured(settings)
    plugin.prompt = prompt
    return bool(plugin.check_password_prompt(output))
