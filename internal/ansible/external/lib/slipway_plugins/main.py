"""Performs the controller's requests: each runs a plugin, or lists the filters or tests of a file."""

from typing import Any, Dict

from slipway_bridge import channel
from slipway_bridge.values import Lazy
from slipway_plugins import actions, loading, vars_plugins
from slipway_plugins.templating import leading_arguments
from slipway_plugins.values import Call


def _result_of(request: Dict[str, Any], call: Call) -> Any:
    if request["kind"] == "lookup":
        variables = Lazy(call, 0)
        plugin = loading.lookup(request, call, variables)
        return plugin.run(call.decode(request["args"]), variables=variables, **call.decode(request["kwargs"]))
    if request["kind"] == "vars":
        return vars_plugins.variables_for(request, call)
    functions = loading.functions(request)
    if not request["name"]:
        return list(functions)
    if channel.settings["has_core"] and request["has_marked_text"]:
        loading.prepare_core()
    function = functions[request["name"]]
    return function(*leading_arguments(function, call), *call.decode(request["args"]), **call.decode(request["kwargs"]))


def perform(request: Dict[str, Any], call: Call) -> Dict[str, Any]:
    if request["kind"] == "action":
        return actions.perform(request, call)
    result = call.encode(_result_of(request, call))
    return {"value": result, "unsafe": call.saw_unsafe}
