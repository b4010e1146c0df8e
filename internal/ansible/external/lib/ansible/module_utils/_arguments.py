"""Validation of a module's arguments against its specification."""

import os
from typing import Any, Dict, Iterator, List, Mapping, Set, Tuple

from ansible.module_utils._types import CONVERTERS
from ansible.module_utils.parsing.convert_bool import BOOLEANS_FALSE, BOOLEANS_TRUE

Params = Dict[str, Any]
Spec = Mapping[str, Mapping[str, Any]]
Path = Tuple[str, ...]


class AnsibleFallbackNotFound(Exception):
    """A fallback has no value to offer."""


def env_fallback(*args: str, **kwargs: object) -> str:
    for name in args:
        if name in os.environ:
            return os.environ[name]
    raise AnsibleFallbackNotFound


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list, tuple, set)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    elif value is not None and value != "" and not isinstance(value, bool):
        yield str(value)


def _listed(names: Any) -> List[Any]:
    return [names] if isinstance(names, str) else list(names)


class Validation:
    """Converts arguments in place. It goes on past a mistake, so that every secret is known."""

    def __init__(self, module_name: str) -> None:
        self.module_name = module_name
        self.errors: List[str] = []
        self.warnings: List[str] = []
        self.deprecations: List[Params] = []
        self.secrets: Set[str] = set()
        self.unknown: Dict[str, str] = {}

    def run(self, spec: Spec, rules: Mapping[str, Any], params: Params) -> None:
        self._level(spec, rules, params, (), "")
        if self.unknown:
            names = sorted(self.unknown)
            self.errors.append(
                f"Unsupported parameters for ({self.module_name}) module: {', '.join(names)}. Supported parameters include: {self.unknown[names[0]]}."
            )

    def _fail(self, message: str, path: Path) -> None:
        self.errors.append(f"{message} found in {' -> '.join(path)}" if path else message)

    def _level(self, spec: Spec, rules: Mapping[str, Any], params: Params, path: Path, prefix: str) -> None:
        for name, option in spec.items():
            self._fall_back(name, option, params)
            self._follow_aliases(name, option, params, prefix)
        self._note_secrets(spec, params)
        self._note_unknown(spec, params, path)
        clashes = ["|".join(group) for group in rules.get("mutually_exclusive") or () if len(set(group) & set(params)) > 1]
        if clashes:
            self._fail("parameters are mutually exclusive: " + ", ".join(clashes), path)
        for name, option in spec.items():
            if name in params:
                self._note_removal(name, option, path)
            elif option.get("default") is not None:
                params[name] = option["default"]
        missing = sorted(name for name, option in spec.items() if option.get("required") and name not in params)
        if missing:
            self._fail("missing required arguments: " + ", ".join(missing), path)
        for check in self._convert, self._check_choices:
            for name, option in spec.items():
                if name in params:
                    check(name, option, params, path)
        for message in self._unmet(rules, params):
            self._fail(message, path)
        self._note_secrets(spec, params)
        for name, option in spec.items():
            params.setdefault(name, None)
            self._descend(name, option, params, path, prefix)

    def _fall_back(self, name: str, option: Mapping[str, Any], params: Params) -> None:
        find, *extras = option.get("fallback") or (None,)
        if find is None or name in params:
            return
        args = next((extra for extra in extras if not isinstance(extra, dict)), ())
        kwargs = next((extra for extra in extras if isinstance(extra, dict)), {})
        try:
            params[name] = find(*args, **kwargs)
        except AnsibleFallbackNotFound:
            return

    def _follow_aliases(self, name: str, option: Mapping[str, Any], params: Params, prefix: str) -> None:
        if option.get("required") and option.get("default") is not None:
            self.errors.append(f"internal error: required and default are mutually exclusive for {name}")
        for old in option.get("deprecated_aliases") or ():
            if old["name"] in params:
                message = f"Alias '{prefix}{old['name']}' is deprecated. See the module docs for more information"
                self.deprecations.append({"msg": message, **{key: old.get(key) for key in ("version", "date", "collection_name")}})
        for alias in option.get("aliases") or ():
            if alias in params:
                if name in params:
                    self.warnings.append(f"Both option {prefix}{name} and its alias {prefix}{alias} are set.")
                params[name] = params[alias]

    def _note_removal(self, name: str, option: Mapping[str, Any], path: Path) -> None:
        version, date = option.get("removed_in_version"), option.get("removed_at_date")
        if version is not None or date is not None:
            first, *rest = (*path, name)
            label = first + "".join(f'["{part}"]' for part in rest)
            message = f"Param '{label}' is deprecated. See the module docs for more information"
            self.deprecations.append({"msg": message, "version": version, "date": date, "collection_name": option.get("removed_from_collection")})

    def _note_secrets(self, spec: Spec, params: Params) -> None:
        for name, option in spec.items():
            if option.get("no_log") and params.get(name):
                self.secrets.update(_texts_in(params[name]))

    def _note_unknown(self, spec: Spec, params: Params, path: Path) -> None:
        aliases = sorted(alias for option in spec.values() for alias in option.get("aliases") or ())
        supported = ", ".join(sorted(spec)) + (f" ({', '.join(aliases)})" if aliases else "")
        for name in params:
            if name not in spec and name not in aliases:
                self.unknown[".".join((*path, name))] = supported

    def _convert(self, name: str, option: Mapping[str, Any], params: Params, path: Path) -> None:
        if params[name] is None and not option.get("required") and option.get("default") is None:
            return
        place = f" found in '{' -> '.join(path)}'" if path else ""

        def converted(value: Any, wanted: Any, subject: str, aside: str = "") -> Any:
            try:
                return (wanted if callable(wanted) else CONVERTERS[wanted])(value)
            except (TypeError, ValueError) as error:
                target = getattr(wanted, "__name__", wanted)
                self.errors.append(f"{subject} is of type {type(value)}{aside} and we were unable to convert to {target}: {error}")
                return value

        params[name] = converted(params[name], option.get("type") or "str", f"argument '{name}'", place and place + ".")
        if option.get("elements") and option.get("type") != "list":
            self.errors.append(f"Invalid type {option.get('type')} for option '{name}', elements value check is supported only with 'list' type")
        elif option.get("elements") and isinstance(params[name], list):
            params[name] = [converted(item, option["elements"], f"Elements value for option '{name}'{place}") for item in params[name]]

    def _check_choices(self, name: str, option: Mapping[str, Any], params: Params, path: Path) -> None:
        choices, given = option.get("choices"), params[name]
        if choices is None:
            return
        offered = ", ".join(map(str, choices))
        if isinstance(given, list):
            strays = ", ".join(str(item) for item in given if item not in choices)
            if strays:
                self._fail(f"value of {name} must be one or more of: {offered}. Got no match for: {strays}", path)
        elif given not in choices:
            # YAML has made a boolean of a choice such as "yes".
            spellings = BOOLEANS_TRUE if given == "True" else BOOLEANS_FALSE if given == "False" else frozenset()
            meant = spellings.intersection(choices)
            if len(meant) == 1:
                (params[name],) = meant
            else:
                self._fail(f"value of {name} must be one of: {offered}, got: {given}", path)

    def _unmet(self, rules: Mapping[str, Any], params: Params) -> Iterator[str]:
        for group in rules.get("required_together") or ():
            if 0 < sum(name in params for name in group) < len(group):
                yield "parameters are required together: " + ", ".join(group)
        for group in rules.get("required_one_of") or ():
            if not any(name in params for name in group):
                yield "one of the following is required: " + ", ".join(group)
        for name, value, needs, *flags in rules.get("required_if") or ():
            any_one, missing = any(flags), [need for need in needs if need not in params]
            if name in params and params[name] == value and missing and (not any_one or len(missing) == len(needs)):
                yield f"{name} is {value} but {'any' if any_one else 'all'} of the following are missing: {', '.join(missing)}"
        for name, needs in (rules.get("required_by") or {}).items():
            missing = [need for need in _listed(needs) if params.get(need) is None]
            if params.get(name) is not None and missing:
                yield f"missing parameter(s) required by '{name}': {', '.join(missing)}"

    def _descend(self, name: str, option: Mapping[str, Any], params: Params, path: Path, prefix: str) -> None:
        is_list = option.get("type") == "list" and option.get("elements") == "dict"
        if option.get("options") is None or not (is_list or option.get("type") == "dict"):
            return
        if params[name] is None and option.get("apply_defaults"):
            params[name] = {}
        for index, item in enumerate(params[name] if isinstance(params[name], list) else [params[name]]):
            if isinstance(item, dict):
                self._level(option["options"], option, item, (*path, name), f"{prefix}{name}[{index}]." if is_list else f"{prefix}{name}.")
