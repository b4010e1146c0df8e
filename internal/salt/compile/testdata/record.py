"""Asks Salt the questions of each case, and writes its answers beside the case.

    PYTHONPATH=/path/to/salt python record.py CASE.txtar...

Rendering may run commands, so use a throw-away machine.
"""

import copy
import inspect
import json
import logging
import pathlib
import re
import sys
import tempfile
from typing import Any

import salt.config
import salt.pillar
import salt.state
import salt.utils.templates
import yaml

# What these modules answer depends on the host, so their calls are kept with the answers.
HOST_MODULES = ("cmd", "user", "group", "pkg", "service", "network", "hosts", "mount", "x509")
HOST_FUNCTIONS = ("file.file_exists", "file.directory_exists")


def unpack(case: pathlib.Path, folder: pathlib.Path) -> Any:
    questions, *files = re.split(r"(?m)^-- (.*) --\n", case.read_text())
    for name, text in zip(files[::2], files[1::2]):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return [line for line in questions.splitlines() if line and not line.startswith("#")]


def options(folder: pathlib.Path) -> Any:
    opts = salt.config.minion_config(None, defaults=dict(salt.config.DEFAULT_MINION_OPTS, id="web1", root_dir=str(folder)))
    opts.update(file_client="local", grains={"id": "web1"}, pillar={})
    for key, name in (("file_roots", "states"), ("pillar_roots", "pillar")):
        opts[key] = {env.name: [str(env)] for env in sorted(folder.glob(name + "/*"))}
    if (folder / "minion").exists():
        opts.update(yaml.safe_load((folder / "minion").read_text()))
    opts.update(opts.pop("for_salt", {}))
    return opts


def keep_host_calls(calls: dict) -> None:
    def lookup(loader: Any, name: str) -> Any:
        function = loader.wrapped[name]
        if name.split(".")[0] not in HOST_MODULES and name not in HOST_FUNCTIONS:
            return function

        def call(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **kwargs)
            calls[f"{name} {args!r} {kwargs!r}"] = copy.deepcopy(result)
            return result

        return call

    class Module:
        def __init__(self, loader: Any, name: str) -> None:
            self._loader, self._name = loader, name

        def __getattr__(self, name: str) -> Any:
            return lookup(self._loader, f"{self._name}.{name}")

    salt.utils.templates.AliasedLoader.__getitem__ = lookup
    for module in HOST_MODULES:
        setattr(salt.utils.templates.AliasedLoader, module, property(lambda loader, name=module: Module(loader, name)))


def managed_files(state: Any, chunks: list) -> dict:
    files = {}
    for chunk in chunks:
        if (chunk["state"], chunk["fun"], chunk.get("template")) != ("file", "managed", "jinja") or not chunk.get("source"):
            continue
        source, _ = state.functions["file.source_list"](chunk["source"], "", "base")
        # The arguments that file.managed does not know are variables too.
        known = {*inspect.signature(state.states["file.managed"]).parameters, *salt.state.STATE_INTERNAL_KEYWORDS}
        extra = {key: item for key, item in chunk.items() if key not in known}
        path, _, _ = state.functions["file.get_managed"](
            chunk["name"], "jinja", source, "", None, None, None, None, None, "base", chunk.get("context"), chunk.get("defaults"), **extra
        )
        files[chunk["name"]] = pathlib.Path(path).read_text() if path else None
    return files


def states(highstate: Any, names: str, exclude: str = "") -> Any:
    state = highstate.state
    high, errors = highstate.render_highstate({"base": names.split(",")})
    errors += state.verify_high(high)
    if errors:
        return {"error": errors}
    shown = copy.deepcopy(high)
    if exclude:
        high.setdefault("__exclude__", []).extend(exclude.split(","))
    high, errors = state.reconcile_extend(high)
    errors += state.verify_high(high)
    high, more = state.requisite_in(high)
    if errors or more:
        return {"error": errors + more}
    chunks = state.compile_high_data(state.apply_exclude(high))
    return {"high": shown, "chunks": chunks, "files": managed_files(state, chunks)}


def answer(opts: dict, shared: Any, question: str) -> Any:
    kind, _, rest = question.partition(" ")
    if kind == "pillar":
        pillar = salt.pillar.Pillar(opts, opts["grains"], opts["id"], None).compile_pillar()
        return {"error": pillar["_errors"]} if "_errors" in pillar else {"pillar": pillar}
    if kind == "text":
        with tempfile.NamedTemporaryFile("w", suffix=".sls") as file:
            file.write(rest.replace("⏎", "\n"))
            file.flush()
            return {"text": shared.state.rend["jinja"](file.name, "base", "").read()}
    highstate = salt.state.HighState(copy.deepcopy(opts), initial_pillar=copy.deepcopy(opts["pillar"]))
    if kind == "top":
        return {"top": highstate.top_matches(highstate.get_top())}
    return states(highstate, *rest.split())


def record(case: pathlib.Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        questions, opts = unpack(case, folder), options(folder)
        answers, calls = {}, {}
        keep_host_calls(calls)
        shared = salt.state.HighState(copy.deepcopy(opts), initial_pillar=copy.deepcopy(opts["pillar"]))
        for question in questions:
            try:
                answers[question] = answer(opts, shared, question)
            except Exception as error:  # which is the answer
                answers[question] = {"error": [str(error).splitlines()[0]]}
        lines = [f"{json.dumps(key)}: {json.dumps(item)}" for key, item in {**answers, "host": calls}.items()]
        case.with_suffix(".json").write_text("{\n" + ",\n".join(lines).replace(name, "") + "\n}\n")


if __name__ == "__main__":
    logging.disable(logging.CRITICAL)
    for argument in sys.argv[1:]:
        record(pathlib.Path(argument))
