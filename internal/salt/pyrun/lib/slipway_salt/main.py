"""The kinds of request."""

import importlib
import inspect
import logging
import os
import traceback
import warnings
from typing import Any, Dict

from slipway_bridge.values import Call
from slipway_salt import imports
from slipway_salt.loading import Function, Minion, NotAvailable

__all__ = ["Call", "perform"]

# What a module prints or logs has no place in a result, and the controller's own output may be JSON.
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
logging.disable(logging.CRITICAL)
warnings.simplefilter("ignore")
if not hasattr(logging.Logger, "trace"):
    logging.Logger.trace = logging.Logger.debug  # type: ignore[attr-defined]

# This is __context__. It lasts for a run of states.
_context: Dict[str, Any] = {}


def probe(minion: Minion, name: str) -> Any:
    return name in minion.functions["modules"]


def function(minion: Minion, name: str, args: Any, kwargs: Dict[str, Any]) -> Any:
    _context.pop("retcode", None)
    returned = minion.functions["modules"][name](*args, **kwargs)
    return [returned, _context.get("retcode", 0)]


def state(minion: Minion, name: str, own: Dict[str, Any], low: Dict[str, Any]) -> Any:
    states, module = minion.functions["states"], name.partition(".")[0]
    apply = states[name]
    minion.variables["__low__"] = apply.__globals__["__low__"] = low
    prepare = states.get(module + ".mod_init")
    if prepare and not _context.get("slipway.ready." + module):
        _context["slipway.ready." + module] = prepare(low)
    return apply(**_arguments_for(apply, name, own, low))


def _arguments_for(apply: Function, name: str, own: Dict[str, Any], low: Dict[str, Any]) -> Dict[str, Any]:
    """A state function gets a requisite or the like only if it names it."""
    parameters = inspect.signature(apply).parameters
    arguments = {key: value for key, value in low.items() if key in own or key in parameters}
    if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in set(arguments) - set(parameters) - {"name", "sfun"}:
            raise TypeError("'{}' is an invalid keyword argument for '{}'".format(key, name))
        arguments = {key: value for key, value in arguments.items() if key in parameters}
    return arguments


def grains(minion: Minion, file: str) -> Any:
    """Returns what each of a file's functions finds, or the account of its failure. Salt goes on after one."""
    source = minion.call.ask("file", file)
    module = minion.execute(source)
    try:
        minion.name_of(module, source["name"])
    except NotAvailable:
        return []
    results = []
    for name, find in sorted(vars(module).items()):
        if inspect.isfunction(find) and find.__module__ == module.__name__ and not name.startswith("_"):
            known = {"grains": minion.variables["__grains__"], "proxy": None}
            try:
                found = find(**{key: value for key, value in known.items() if key in inspect.signature(find).parameters})
            except Exception as error:
                results.append({"failure": _account_of(error)})
                continue
            if isinstance(found, dict):
                minion.variables["__grains__"].update(found)
                results.append({"grains": found})
    return results


def render(minion: Minion, source: Dict[str, Any], context: Dict[str, Any]) -> Any:
    plain = {name: minion.variables["__" + name + "__"] for name in ("salt", "grains", "pillar", "opts")}
    return minion.execute(source, {**plain, **context}).run()


def external_pillar(minion: Minion, file: str, settings: Any) -> Any:
    source = minion.call.ask("file", file)
    module = minion.execute(source)
    minion.name_of(module, source["name"])
    start = minion.variables["__opts__"]["id"], minion.variables["__pillar__"]
    if isinstance(settings, dict):
        return module.ext_pillar(*start, **settings)
    return module.ext_pillar(*start, *(settings if isinstance(settings, list) else [settings]))


def _account_of(error: BaseException) -> Dict[str, Any]:
    places = [[frame.filename, frame.lineno] for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append([error.filename or "", error.lineno])
    lacks = getattr(error, "name", None) if isinstance(error, ImportError) else None
    return {"kind": type(error).__name__, "message": str(error), "places": places, "lacks": lacks}


def perform(request: Dict[str, Any], call: Call) -> Dict[str, Any]:
    imports.current.call = call
    imports.install(request["has_own_salt"])
    importlib.invalidate_caches()  # an earlier state may have installed a library
    os.environ.update(pair.split("=", 1) for pair in request.get("environment", []))
    if request["is_new_run"]:
        _context.clear()
    kinds: Dict[str, Function] = {kind.__name__: kind for kind in (probe, function, state, grains, render, external_pillar)}
    try:
        minion = Minion(call, call.decode(request["variables"]), _context)
        return {"value": call.encode(kinds[request["kind"]](minion, *call.decode(request["args"])))}
    except (Exception, SystemExit) as error:
        return {"failure": call.encode(_account_of(error))}
