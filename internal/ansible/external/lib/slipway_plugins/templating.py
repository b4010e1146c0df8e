"""What a plugin is given in place of Ansible's templar and Jinja's context. The controller does the rendering."""

import contextlib
import functools
import importlib
import sys
import types
from typing import Any, Dict, Iterator, Mapping, Optional

from slipway_bridge import channel
from slipway_bridge.values import Call, Lazy
from slipway_plugins.values import Template, vouched


class Templar:
    def __init__(self, call: Call, variables: Mapping[str, Any], loader: Any) -> None:
        self._call, self.available_variables, self._loader = call, variables, loader
        self._overrides: Dict[str, Any] = {}
        # Plugins set the search path of includes through the environment's loader.
        self._includes = types.SimpleNamespace(searchpath=[loader.get_basedir()])

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"Slipway's templar has no '{name}'")

    @property
    def _available_variables(self) -> Mapping[str, Any]:
        return self.available_variables

    @_available_variables.setter
    def _available_variables(self, variables: Mapping[str, Any]) -> None:
        self.available_variables = variables

    @property
    def basedir(self) -> Any:
        return self._loader.get_basedir()

    @property
    def environment(self) -> Any:
        return Environment(self._call, self._includes, self._overrides)

    def _scope(self) -> Any:
        """Returns the variables to lay over the task's, and whether they replace them."""
        variables = self.available_variables
        if isinstance(variables, Lazy) and variables.handle == 0:
            return variables.additions(), False
        return dict(variables), True

    def template(
        self,
        variable: Any,
        convert_bare: bool = False,
        fail_on_undefined: Optional[bool] = None,
        convert_data: bool = True,
        escape_backslashes: bool = True,
        overrides: Optional[Mapping[str, Any]] = None,
        **options: Any,
    ) -> Any:
        usual = {"preserve_trailing_newlines": True, "disable_lookups": False}
        for name, value in options.items():
            if name != "cache" and (name not in usual or value != usual[name]):
                raise TypeError(f"Slipway's templar does not support {name}={value!r}")
        if convert_bare and isinstance(variable, str) and "{{" not in variable:
            first_name = variable.split("|")[0].split(".")[0].split("[")[0].strip()
            if "|" in variable or first_name in self.available_variables:
                variable = "{{" + variable + "}}"
        folders = self._includes.searchpath
        manner = {
            "lenient": fail_on_undefined is False,
            "keep_text": not convert_data,
            "plain_backslashes": not escape_backslashes,
            "syntax": {name: value for name, value in {**self._overrides, **(overrides or {})}.items() if value is not None},
            "folders": [folders] if isinstance(folders, str) else [folder for folder in folders if isinstance(folder, str)],
        }
        return self._call.ask("template", vouched(variable), *self._scope(), manner)

    def evaluate_expression(self, expression: str) -> Any:
        return self.template(Template("{{ " + expression + " }}"))

    def is_template(self, data: Any) -> bool:
        if isinstance(data, (list, tuple, dict)):
            return any(map(self.is_template, data.items() if isinstance(data, dict) else data))
        return isinstance(data, str) and any(start in data for start in ("{{", "{%", "{#"))

    def set_available_variables(self, variables: Mapping[str, Any]) -> None:
        self.available_variables = variables

    def copy_with_new_env(self, available_variables: Optional[Mapping[str, Any]] = None, searchpath: Any = None, **overrides: Any) -> "Templar":
        variables = self.available_variables if available_variables is None else available_variables
        other = Templar(self._call, variables, self._loader)
        other._overrides = {**self._overrides, **overrides}
        other._includes.searchpath = self._includes.searchpath if searchpath is None else searchpath
        return other

    @contextlib.contextmanager
    def set_temporary_context(self, **changes: Any) -> Iterator[None]:
        before = dict(vars(self))
        vars(self).update(vars(self.copy_with_new_env(**changes)))
        try:
            yield
        finally:
            vars(self).update(before)


class Environment:
    """A Jinja environment whose templates the controller renders. The rest is that of plain_environment."""

    def __init__(self, call: Call, includes: Any = None, overrides: Optional[Dict[str, Any]] = None) -> None:
        vars(self).update(_call=call, loader=includes, _overrides={} if overrides is None else overrides)

    def __getattr__(self, name: str) -> Any:
        return self._overrides[name] if name in self._overrides else getattr(plain_environment(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._overrides[name] = value  # the controller refuses one that is no matter of syntax

    def from_string(self, source: str) -> Any:
        def render(*args: Any, **kwargs: Any) -> Any:
            manner = {"is_jinja": True, "plain_backslashes": True, "syntax": self._overrides}
            if self.loader:
                manner["folders"] = self.loader.searchpath
            return self._call.ask("template", Template(source), dict(*args, **kwargs), True, manner)

        return types.SimpleNamespace(render=render)


class Context(Lazy):
    """The first argument of a filter or test that is marked with pass_context."""

    @property
    def environment(self) -> Any:
        return Environment(self.call)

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
        raise TypeError("under Slipway, a Jinja environment compiles a template only in from_string")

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
        return [types.SimpleNamespace(environment=Environment(call), autoescape=False, volatile=False)]
    return [Environment(call)] if wanted == "environment" else []
