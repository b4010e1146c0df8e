"""Runs an inventory plugin on one source."""

from typing import Any, Dict, List

from slipway_plugins import core
from slipway_plugins.mirror import Mirror


def accepts_source(name: str, source: str) -> bool:
    plugin = core.load("inventory", name)
    try:
        return bool(plugin.verify_file(source))
    except Exception:  # Ansible, too, takes that for a no
        return False


def _as_plugin_sees(data: Any, plugin: Any, source: str) -> Any:
    """Since 2.19, a wrapper marks the variables that a plugin sets as templates if the plugin vouches for all its text."""
    wrapper = getattr(core.ansible("inventory.manager"), "_InventoryDataWrapper", None)
    if wrapper is None:
        return data
    origin = core.ansible("_internal._datatag._tags").Origin(description=source)
    return wrapper(data, target_plugin=plugin, origin=origin)


def parse_source(name: str, source: str, earlier: List[str], may_use_cache: bool, described: Dict[str, Any]) -> Dict[str, Any]:
    plugin, mirror = core.load("inventory", name), Mirror(described)
    mirror.data.current_source, mirror.data.processed_sources = source, earlier
    plugin.parse(_as_plugin_sees(mirror.data, plugin, source), core.data_loader(), source, cache=may_use_cache)
    try:
        plugin.update_cache_if_changed()
    except AttributeError:  # it has no cache
        pass
    return mirror.changes()
