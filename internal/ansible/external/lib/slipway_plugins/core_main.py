"""Performs the controller's requests for the kinds of plugin that run only on ansible-core."""

from typing import Any, Callable, Dict

from slipway_plugins import become_plugins, cache_plugins, callback_plugins, connection_plugins, core, inventory_plugins
from slipway_plugins.core import Call

# Each takes the plugin's name, and then the request's arguments.
_OPERATIONS: Dict[str, Callable[..., Any]] = {
    operation.__name__: operation
    for operation in (
        become_plugins.describe_become,
        become_plugins.password_of,
        become_plugins.wrap_command,
        become_plugins.is_prompt,
        cache_plugins.open_cache,
        cache_plugins.load_facts,
        cache_plugins.save_facts,
        cache_plugins.forget_facts,
        callback_plugins.load_callbacks,
        callback_plugins.tell_callbacks,
        connection_plugins.describe_connection,
        connection_plugins.run_command,
        connection_plugins.put_content,
        connection_plugins.connection_option,
        connection_plugins.close_connection,
        inventory_plugins.accepts_source,
        inventory_plugins.parse_source,
    )
}


def perform(request: Dict[str, Any], call: Call) -> Dict[str, Any]:
    core.begin(request, call)
    return {"value": call.encode(_OPERATIONS[request["operation"]](request["name"], *call.decode(request["args"])))}
