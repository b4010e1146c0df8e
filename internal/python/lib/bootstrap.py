"""Starts a worker's process from the sources in the first line of its requests."""

import importlib
import importlib.abc
import importlib.util
import json
import sys
from typing import Any, Dict


class Sources(importlib.abc.InspectLoader):
    def __init__(self, sources: Dict[str, Any]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        return importlib.util.spec_from_loader(name, self) if name in self.sources else None

    def is_package(self, name: str) -> bool:
        return bool(self.sources[name]["is_package"])

    def get_source(self, name: str) -> str:
        return str(self.sources[name]["text"])


requests = open(3, "rb")
greeting = json.loads(requests.readline().decode())
sys.path[:] = [path for path in sys.path if path]
sys.dont_write_bytecode = True
sys.meta_path.insert(0, Sources(greeting["sources"]))
importlib.import_module("slipway_bridge.serving").serve(requests, greeting["main"], greeting["settings"], greeting["is_serial"])
