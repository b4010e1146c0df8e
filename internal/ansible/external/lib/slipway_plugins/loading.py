"""Imports plugins' files, on ansible-core if there is one and otherwise on Slipway's library."""

import functools
import importlib
import importlib.util
import os
import sys
import threading
import types
from typing import Any, Dict

from slipway_bridge import channel
from slipway_bridge.values import Lazy
from slipway_plugins.templating import Templar
from slipway_plugins.values import Call

# Whoever imports holds this.
lock = threading.RLock()


@functools.lru_cache(maxsize=None)
def prepare_ansible() -> Any:
    """Makes collections importable. It returns ansible-core's plugin loader, which takes a while to import."""
    roots = [os.path.dirname(root) if root.endswith("/ansible_collections") else root for root in channel.settings["collections"]]
    if not channel.settings["has_core"]:
        namespace = sys.modules["ansible_collections"] = types.ModuleType("ansible_collections")
        namespace.__path__ = [os.path.join(root, "ansible_collections") for root in roots]
        return None
    loader = importlib.import_module("ansible.plugins.loader")
    if hasattr(loader, "init_plugin_loader"):
        loader.init_plugin_loader(roots)
    else:
        # Before 2.15, importing the loader sets up its finder. Setting the playbook's paths makes it look again.
        finder = loader.AnsibleCollectionConfig.collection_finder
        finder._n_configured_paths = roots + [path for path in finder._n_configured_paths if path not in roots]
        finder.set_playbook_paths([])
    importlib.import_module("ansible.utils.display").Display().verbosity = channel.settings["verbosity"]
    return loader


@functools.lru_cache(maxsize=None)
def import_file(name: str, file: str) -> Any:
    with open(file, "rb") as source:
        if b"ansible" in source.read() or name.startswith("ansible_collections."):
            prepare_ansible()
    if name.startswith("ansible_collections."):
        return importlib.import_module(name)
    spec: Any = importlib.util.spec_from_file_location(name, file)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@functools.lru_cache(maxsize=None)
def _functions(kind: str, name: str, file: str) -> Dict[str, Any]:
    module = import_file(name, file)
    return dict(module.FilterModule().filters() if kind == "filter" else module.TestModule().tests())


def prepare_core() -> None:
    with lock:
        prepare_ansible()


def data_loader(base: str, call: Call) -> Any:
    """Returns what a plugin knows as its loader."""
    if not channel.settings["has_core"]:
        return types.SimpleNamespace(get_basedir=lambda: base, _basedir=base)
    files = importlib.import_module("ansible.parsing.dataloader").DataLoader()
    files.set_basedir(base)
    # The vault's passwords stay on the controller. The loader only has to believe that there are some.
    files._vault.secrets = [("default", None)]
    files._vault.decrypt = lambda text, *args, **kwargs: call.ask("decrypt", text)
    return files


def functions(request: Dict[str, Any]) -> Dict[str, Any]:
    with lock:
        return _functions(request["kind"], request["module"], request["file"])


def lookup(request: Dict[str, Any], call: Call, variables: Lazy) -> Any:
    name, base = request["name"], request["base"]
    with lock:
        core = prepare_ansible()
        if core is None:
            module = import_file(request["module"], request["file"])
            plugin = module.LookupModule
            if "_declared" not in vars(plugin):
                plugin._name, plugin._declared = name, (call.ask("yaml", getattr(module, "DOCUMENTATION", "")) or {}).get("options") or {}
            files = data_loader(base, call)
            return plugin(loader=files, templar=Templar(call, variables, files))
        files = data_loader(base, call)
        if "." not in name:
            core.lookup_loader.add_directory(os.path.dirname(request["file"]))
        instance = core.lookup_loader.get(name, loader=files, templar=Templar(call, variables, files))
        if instance is None:
            raise ImportError(f"{request['file']} has no LookupModule that extends LookupBase")
        return instance
