"""Loads modules afresh for each call, and gives them __salt__ and its kin."""

import builtins
import importlib
import os
import sys
from types import ModuleType
from typing import Any, Callable, Dict, List, Optional, Tuple

from slipway_bridge.values import Call
from slipway_salt.imports import compiled

Function = Callable[..., Any]


class NotAvailable(KeyError):
    """There is no such function, or its module does not load here."""

    def __str__(self) -> str:
        return str(self.args[0])


class Minion:
    """The variables that every module of one call gets."""

    def __init__(self, call: Call, given: Dict[str, Any], context: Dict[str, Any]) -> None:
        self.call = call
        self.functions = {folder: Functions(self, folder) for folder in ("modules", "states", "utils", "serializers")}
        self.variables = {
            "__salt__": self.functions["modules"],
            "__states__": self.functions["states"],
            "__utils__": self.functions["utils"],
            "__serializers__": self.functions["serializers"],
            "__context__": context,
            "__proxy__": {},
            **given,
        }

    def execute(self, source: Dict[str, Any], more: Optional[Dict[str, Any]] = None) -> ModuleType:
        """Runs a file. Salt's own files expect every setting to have a value."""
        if source["is_stock"]:
            importlib.import_module("salt.config")
        module = ModuleType("salt.loaded." + os.path.splitext(os.path.basename(source["path"]))[0])
        module.__file__, module.__package__ = source["path"], source["package"]
        exec(compiled(source["text"], source["path"]), vars(module))
        options = self.variables["__opts__"]
        for defaults in vars(module).get("__opts__", {}), getattr(sys.modules.get("salt.config"), "DEFAULT_MINION_OPTS", {}):
            for key, default in defaults.items():
                options.setdefault(key, default)
        vars(module).update(self.variables, **(more or {}))
        return module

    def name_of(self, module: ModuleType, own_name: str) -> str:
        """Returns the name that a module goes by, or raises NotAvailable with its reason for not loading."""
        if "__init__" in vars(module):
            vars(module)["__init__"](self.variables["__opts__"])
        if "__virtual__" not in vars(module):
            return own_name
        answer, reason = module.__virtual__(), ""
        if isinstance(answer, tuple):
            answer, reason = answer[0], ": {}".format(answer[1])
        if not answer:
            raise NotAvailable("'{}' __virtual__ returned False{}".format(own_name, reason))
        return str(getattr(module, "__virtualname__", own_name) if answer is True else answer)


class Functions:
    """One of __salt__, __states__ and the like."""

    def __init__(self, minion: Minion, folder: str) -> None:
        self._minion, self._folder = minion, folder
        self._modules: Dict[str, Any] = {}

    def __getitem__(self, name: str) -> Function:
        found = self._minion.call.ask("find", self._folder, name)
        if found["is_native"]:
            return lambda *args, **kwargs: self._call_native(name, args, kwargs)
        module_name, _, function_name = name.partition(".")
        reasons: List[str] = []
        for file in found["files"]:
            try:
                function = _function_in(self._load(file, module_name), function_name)
            except NotAvailable as reason:
                reasons.append(str(reason))
                continue
            if function is not None:
                return function
        raise NotAvailable(reasons[0] if reasons else found["refusal"] or "'{}' is not available.".format(name))

    def _load(self, file: str, wanted_name: str) -> ModuleType:
        if file not in self._modules:
            self._modules[file] = NotAvailable("{} needs itself in order to load".format(file))
            try:
                source = self._minion.call.ask("file", file)
                module = self._minion.execute(source)
                self._modules[file] = (module, self._minion.name_of(module, source["name"]))
            except NotAvailable as reason:
                self._modules[file] = reason
            except BaseException:
                del self._modules[file]
                raise
        if isinstance(self._modules[file], NotAvailable):
            raise self._modules[file]
        loaded: Tuple[ModuleType, str] = self._modules[file]
        module, name = loaded
        if wanted_name != name and wanted_name not in getattr(module, "__virtual_aliases__", ()):
            raise NotAvailable("{} goes by the name '{}' here".format(file, name))
        return module

    def _call_native(self, name: str, args: Any, kwargs: Dict[str, Any]) -> Any:
        keywords = {key: value for key, value in kwargs.items() if not key.startswith("__pub_")}
        answer = self._minion.call.ask("run", self._folder, name, list(args), keywords)
        if "error" not in answer:
            return answer["value"]
        exceptions = importlib.import_module("salt.exceptions")
        kind = getattr(exceptions, answer["kind"], None) or getattr(builtins, answer["kind"], exceptions.CommandExecutionError)
        raise kind(answer["error"])

    def __contains__(self, name: str) -> bool:
        return self.get(name) is not None

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except NotAvailable:
            return default

    def missing_fun_string(self, name: str) -> str:
        return "'{}' is not available.".format(name)

    def __iter__(self) -> Any:
        raise TypeError("listing every function is not supported; test for one with 'in'")

    def __getattr__(self, module: str) -> Any:
        if module.startswith("_"):
            raise AttributeError(module)
        return _Module(self, module)


class _Module:
    """What __salt__.cmd is in __salt__.cmd.run."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Function:
        return self._functions[self._name + "." + function]


def _function_in(module: ModuleType, name: str) -> Optional[Function]:
    own_names = {alias: own for own, alias in getattr(module, "__func_alias__", {}).items()}
    function = vars(module).get(own_names.get(name, name))
    return function if callable(function) and not name.startswith("_") else None
