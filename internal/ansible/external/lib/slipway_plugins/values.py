"""What Ansible adds to the bridge's values: its exceptions, and the marks that say which text may be rendered."""

import importlib
from typing import Any

from slipway_bridge import channel, values
from slipway_bridge.values import loaded


def _trust() -> Any:
    """Returns the function with which ansible-core declares a template, from 2.19 on."""
    return channel.settings["has_core"] and getattr(importlib.import_module("ansible.template"), "trust_as_template", None)


def _marked(text: str, is_template: bool) -> Any:
    """Tells ansible-core which text it may render, in case a plugin makes a templar of its own."""
    if not channel.settings["has_core"]:
        return text
    trust = _trust()
    if trust:
        return trust(text) if is_template else text
    return text if is_template else importlib.import_module("ansible.utils.unsafe_proxy").wrap_var(text)


class Template(str):
    """Text that is meant to be rendered."""


def vouched(data: Any) -> Any:
    """Marks a plugin's text as templates, if the library that it runs on has given it no way to do so itself."""
    if _trust():
        return data
    if isinstance(data, str):
        return data if hasattr(data, "__UNSAFE__") else Template(data)
    if isinstance(data, dict):
        return {key: vouched(item) for key, item in data.items()}
    return [vouched(item) for item in data] if isinstance(data, list) else data


class Call(values.Call):
    saw_unsafe = False

    def error_class(self, is_undefined: bool) -> Any:
        name = "AnsibleUndefinedVariable" if is_undefined else "AnsibleError"
        return loaded("ansible.errors", name, super().error_class(is_undefined))

    def undefined_class(self) -> Any:
        return loaded("ansible.template", "AnsibleUndefined", super().undefined_class())

    def decode(self, data: Any) -> Any:
        if isinstance(data, list) and data[0] in ("template", "inert"):
            return _marked(self.decode(data[1]), data[0] == "template")
        return super().decode(data)

    def encode_text(self, value: Any) -> Any:
        self.saw_unsafe = self.saw_unsafe or hasattr(value, "__UNSAFE__")
        encoded = super().encode_text(value)
        if isinstance(encoded, str) and hasattr(value, "__UNSAFE__"):
            return ["inert", encoded]
        is_trusted = loaded("ansible.template", "is_trusted_as_template", None)
        if isinstance(encoded, str) and (isinstance(value, Template) or (is_trusted and is_trusted(value))):
            return ["template", encoded]
        return encoded
