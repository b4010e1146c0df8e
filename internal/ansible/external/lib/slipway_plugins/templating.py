"""What a plugin is given in place of Ansible's templar and Jinja's context. The controller does the rendering."""

import contextlib
import functools
import importlib
import sys
import types
from typing import Any, Iterator, Mapping, Optional

from slipway_bridge import channel
from slipway_bridge.values import Lazy
from slipway_plugins.values import Call, Template


class Templar:
    def __init__(self, call: Call, variables: Mapping[str, Any], loader: Any) -> None:
        self._call, self.available_variables, self._loader = call, variables, loader

    def __getattr__(self, name: str) -> Any:
        if name == "_available_variables":
            return self.available_variables
        if name == "environment":
            return plain_environment()
        raise AttributeError(f"Slipway's templar has no '{name}'")

    def _scope(self) -> Any:
        """Returns the variables to lay over the task's, and whether they replace them."""
        variables = self.available_variables
        if isinstance(variables, Lazy) and variables.handle == 0:
            return variables.additions(), False
        return dict(variables), True

    def template(self, variable: Any, convert_bare: bool = False, fail_on_undefined: Optional[bool] = None, convert_data: bool = True, **options: Any) -> Any:
        usual = {"preserve_trailing_newlines": True, "escape_backslashes": True, "disable_lookups": False, "overrides": None}
        for name, value in options.items():
            if name != "cache" and (name not in usual or value != usual[name]):
                raise TypeError(f"Slipway's templar does not support {name}={value!r}")
        if convert_bare and isinstance(variable, str) and "{{" not in variable:
            first_name = variable.split("|")[0].split(".")[0].split("[")[0].strip()
            if "|" in variable or first_name in self.available_variables:
                variable = "{{" + variable + "}}"
        return self._call.ask("template", variable, *self._scope(), fail_on_undefined is False, not convert_data)

    def evaluate_expression(self, expression: str) -> Any:
        return self.template(Template("{{ " + expression + " }}"))

    def is_template(self, data: Any) -> bool:
        if isinstance(data, (list, tuple, dict)):
            return any(map(self.is_template, data.items() if isinstance(data, dict) else data))
        return isinstance(data, str) and any(start in data for start in ("{{", "{%", "{#"))

    def set_available_variables(self, variables: Mapping[str, Any]) -> None:
        self.available_variables = variables

    def copy_with_new_env(self, available_variables: Optional[Mapping[str, Any]] = None) -> "Templar":
        return Templar(self._call, self.available_variables if available_variables is None else available_variables, self._loader)

    @contextlib.contextmanager
    def set_temporary_context(self, available_variables: Optional[Mapping[str, Any]] = None) -> Iterator[None]:
        before = self.available_variables
        self.available_variables = before if available_variables is None else available_variables
        try:
            yield
        finally:
            self.available_variables = before


class Context(Lazy):
    """The first argument of a filter or test that is marked with pass_context."""

    @property
    def environment(self) -> Any:
        return plain_environment()

    @property
    def parent(self) -> "Context":
        return self

    def get_all(self) -> "Context":
        return self

    def resolve(self, key: str) -> Any:
        return self[key] if key in self else self.call.decode(["undefined", f"'{key}' is undefined"])


@functools.lru_cache(maxsize=None)
def plain_environment() -> Any:
    """Returns a Jinja environment that can look into values, but renders nothing: it lacks Ansible's rules."""

    def refuse(*args: object, **kwargs: object) -> None:
        raise TypeError("a plugin cannot render a template through a Jinja environment under Slipway")

    jinja = importlib.import_module("jinja2")
    environment = jinja.Environment(undefined=jinja.StrictUndefined)
    environment.compile = refuse
    if channel.settings["has_core"] and "ansible.plugins.loader" in sys.modules:
        stock = importlib.import_module("ansible.template").Templar(importlib.import_module("ansible.parsing.dataloader").DataLoader())
        ansibles = getattr(stock, "_engine", stock).environment
        environment.filters, environment.tests = ansibles.filters, ansibles.tests
    return environment


def leading_arguments(function: Any, call: Call) -> Any:
    """Returns what Jinja's decorators ask to be passed first."""
    wanted = getattr(getattr(function, "jinja_pass_arg", None), "name", None)
    if wanted == "context":
        return [Context(call, 0)]
    if wanted == "eval_context":
        return [types.SimpleNamespace(environment=plain_environment(), autoescape=False, volatile=False)]
    return [plain_environment()] if wanted == "environment" else []
