"""Readies ansible-core for the kinds of plugin that run only on it, and loads those."""

import functools
import importlib
import os
import sys
import threading
import types
from typing import Any, Dict

from slipway_bridge import channel
from slipway_bridge.values import ControllerError, loaded
from slipway_plugins import loading, values

# The call that a thread is performing. Plugins keep objects from one call to the next, and those ask through this.
_current = threading.local()


def ansible(module: str) -> Any:
    return importlib.import_module("ansible." + module)


def ask(question: str, *args: Any) -> Any:
    call = getattr(_current, "call", None)
    if call is None:
        raise ControllerError("under Slipway, a plugin's own threads cannot read variables, the inventory or vaults")
    return call.ask(question, *args)


def _sealed_class() -> Any:
    return loaded("ansible.parsing.vault", "EncryptedString", None) or ansible("parsing.yaml.objects").AnsibleVaultEncryptedUnicode


class Call(values.Call):
    """Adds vault values, which stay sealed until a plugin reads them."""

    def decode(self, data: Any) -> Any:
        if not isinstance(data, list) or data[0] != "vault":
            return super().decode(data)
        vault = ansible("parsing.vault")
        if hasattr(vault, "EncryptedString"):
            return vault.EncryptedString(ciphertext=data[1])
        sealed = _sealed_class()(data[1])
        sealed.vault = vault.VaultLib()
        return sealed

    def encode(self, value: Any) -> Any:
        if isinstance(value, _sealed_class()):
            text = value._ciphertext
            return ["vault", text.decode() if isinstance(text, bytes) else str(text)]
        return super().encode(value)


@functools.lru_cache(maxsize=None)
def _prepare() -> None:
    settings = channel.settings
    if settings["config_file"]:
        os.environ["ANSIBLE_CONFIG"] = settings["config_file"]
    sys.argv = settings["argv"]
    loading.prepare_ansible()
    ansible("context")._init_global_context(types.SimpleNamespace(**values.Call(0).decode(settings["command_line"])))
    # The vault's passwords stay on the controller.
    vault = ansible("parsing.vault")
    vault.VaultLib.decrypt = lambda self, text, *args, **kwargs: ask("decrypt", text)
    if hasattr(vault, "VaultSecretsContext"):
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext([]))


@functools.lru_cache(maxsize=None)
def _note_base(base: str) -> None:
    ansible("plugins.loader").add_all_plugin_dirs(base)


def begin(request: Dict[str, Any], call: Call) -> None:
    _current.call = call
    with loading.lock:
        _prepare()
        for base in request["bases"]:
            _note_base(base)


def data_loader() -> Any:
    files = ansible("parsing.dataloader").DataLoader()
    files._vault.secrets = [("default", None)]  # it only has to believe that there are some
    return files


def load(kind: str, name: str, *args: Any, **kwargs: Any) -> Any:
    """Returns a new instance of a plugin, or its class."""
    with loading.lock:
        plugin = getattr(ansible("plugins.loader"), kind + "_loader").get(name, *args, **kwargs)
    if plugin is None:
        raise ImportError(f"ansible-core cannot load the {kind} plugin '{name}'")
    return plugin


def option_variables(kind: str, plugin: Any) -> Any:
    """Returns the names of the variables that set a plugin's options."""
    return list(ansible("constants").config.get_plugin_vars(kind, plugin._load_name))


def display() -> Any:
    return ansible("utils.display").Display()
