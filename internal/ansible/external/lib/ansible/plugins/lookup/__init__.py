"""The base of lookup plugins."""

import os
from typing import Any, Dict, List, Mapping, Optional

from ansible.plugins._options import resolve
from ansible.utils.display import Display


class LookupBase:
    _display = Display()
    # Whoever loads the plugin sets these on its class.
    _declared: Mapping[str, Mapping[str, Any]] = {}
    _name = ""

    def __init__(self, loader: Any = None, templar: Any = None, **kwargs: Any) -> None:
        self._loader, self._templar = loader, templar
        self._options: Dict[str, Any] = {}

    def get_basedir(self, variables: Mapping[str, Any]) -> Any:
        return variables["role_path"] if "role_path" in variables else self._loader.get_basedir()

    def set_options(self, task_keys: object = None, var_options: Optional[Mapping[str, Any]] = None, direct: Optional[Mapping[str, Any]] = None) -> None:
        variables = {} if var_options is None else var_options
        self._options = {name: resolve(self._name, name, option, direct or {}, variables) for name, option in self._declared.items()}

    def set_option(self, option: str, value: Any) -> None:
        self._options[option] = resolve(self._name, option, self._declared[option], {option: value}, {})

    def get_option(self, option: str, hostvars: Optional[Mapping[str, Any]] = None) -> Any:
        if option not in self._declared:
            raise KeyError(f"Requested entry (plugin_type: lookup plugin: {self._name} setting: {option} ) was not defined in configuration.")
        if option not in self._options:
            self._options[option] = resolve(self._name, option, self._declared[option], {}, {} if hostvars is None else hostvars)
        return self._options[option]

    def get_options(self, hostvars: Optional[Mapping[str, Any]] = None) -> Dict[str, Any]:
        return {name: self.get_option(name, hostvars) for name in self._declared}

    def has_option(self, option: str) -> bool:
        return option in self._declared

    def find_file_in_search_path(self, myvars: Mapping[str, Any], subdir: str, needle: str, ignore_missing: bool = False) -> Optional[str]:
        if needle.startswith(("/", "~")):
            candidates = [os.path.expanduser(needle)]
        else:
            folders = [*myvars.get("ansible_search_path", [self.get_basedir(myvars)]), self._loader.get_basedir()]
            inner = [""] if needle.split("/")[0] == subdir else [subdir, ""]
            candidates = [os.path.join(folder, part, needle) for folder in folders for part in inner]
        found = next(filter(os.path.exists, candidates), None)
        if found is None and not ignore_missing:
            self._display.warning(f"Unable to find '{needle}' in expected paths (use -vvvvv to see paths)")
        return found

    @staticmethod
    def _flatten(terms: Any) -> List[Any]:
        return [item for term in terms for item in (term if isinstance(term, (list, tuple)) else [term])]

    @staticmethod
    def _combine(a: Any, b: Any) -> List[Any]:
        return [LookupBase._flatten([x, y]) for x in a for y in b]

    @staticmethod
    def _flatten_hash_to_list(terms: Mapping[Any, Any]) -> List[Any]:
        return [{"key": key, "value": value} for key, value in terms.items()]
