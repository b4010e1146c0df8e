"""What an action plugin is given in place of Ansible's connection. The controller carries out all that it asks."""

import base64
import importlib
import os
import posixpath
import shlex
from typing import Any, Dict, Optional, Tuple

from slipway_plugins.values import Call


def failure(kind: str, message: str) -> Any:
    return getattr(importlib.import_module("ansible.errors"), kind)(message)


def as_text(data: Any) -> Any:
    return data.decode("utf-8", "surrogateescape") if isinstance(data, bytes) else data


class Shell:
    SHELL_FAMILY = "sh"
    _IS_WINDOWS = False
    join_path = staticmethod(posixpath.join)
    quote = staticmethod(shlex.quote)

    def __init__(self, connection: "Connection") -> None:
        self._connection = connection
        # Many plugins ask for a folder and never use it, so it is made when it is first looked at.
        self.wants_folder = False
        self.folder: Optional[str] = None

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"an action plugin's use of _connection._shell.{name} is not supported")

    @property
    def tmpdir(self) -> Optional[str]:
        if self.wants_folder:
            self.wants_folder, self.folder = False, self._connection.make_folder()
        return self.folder

    @tmpdir.setter
    def tmpdir(self, folder: Optional[str]) -> None:
        self.wants_folder, self.folder = False, folder

    def path_has_trailing_slash(self, path: str) -> bool:
        return path.endswith("/")


class Connection:
    socket_path = None
    _remote_is_local = False

    def __init__(self, call: Call) -> None:
        self.call, self._shell = call, Shell(self)
        # These belong to the user that the task runs as, and are removed when it ends.
        self.folders: Dict[str, None] = {}

    def __getattr__(self, name: str) -> Any:
        if name in ("transport", "_load_name"):
            return self.call.ask("route")["connection"]
        raise AttributeError(f"an action plugin's use of _connection.{name} is not supported")

    def get_option(self, name: str, hostvars: object = None) -> Any:
        found = self.call.ask("connection_option", name)
        if not found:
            raise KeyError(name)
        return found[0]

    def run(self, name: str, args: Any, **manner: Any) -> Dict[str, Any]:
        """Runs a module or a native action. manner has the fields of external.Errand."""
        answer = self.call.ask("run", name, dict(args), manner)
        if "lost" in answer:
            raise failure("AnsibleConnectionFailure", answer["lost"])
        return dict(answer["result"])

    def _do(self, name: str, args: Any, becomes: bool) -> Dict[str, Any]:
        """Does what Ansible would do through the connection itself: also in check mode, and without the task's environment."""
        result = self.run("ansible.builtin." + name, args, as_login_user=not becomes, without_environment=True)
        if result.get("failed") and (name != "shell" or "rc" not in result):
            raise failure("AnsibleError", result["msg"])
        return result

    def _is_ours(self, text: str) -> bool:
        return any(folder in text for folder in self.folders)

    def command(self, line: str, data: Any = None, becomes: bool = True, executable: Optional[str] = None) -> Dict[str, Any]:
        args = {"cmd": line, "strip_empty_ends": False, "stdin_add_newline": False}
        args.update({name: as_text(value) for name, value in {"stdin": data, "executable": executable}.items() if value})
        result = self._do("shell", args, becomes or self._is_ours(line))
        out, err = result["stdout"], result["stderr"]
        return {"rc": result["rc"], "stdout": out, "stdout_lines": out.splitlines(), "stderr": err, "stderr_lines": err.splitlines()}

    def make_folder(self) -> str:
        route = self.call.ask("route")
        parent = "/var/tmp" if route["become"] else route["remote_tmp"]  # another user may have no home
        made = self.command(f"umask 77 && mkdir -p {parent} && mktemp -d {parent}/ansible-tmp-XXXXXXXXXX")
        if made["rc"]:
            raise failure("AnsibleError", "Failed to create temporary directory: " + made["stderr"])
        folder = str(made["stdout"].strip())
        self.folders[folder] = None
        return folder + "/"

    def remove_folder(self, path: str) -> None:
        folder = path.rstrip("/")
        if folder in self.folders:
            self.command("rm -rf " + shlex.quote(folder))
            del self.folders[folder]

    def put(self, source: Dict[str, Any], path: str) -> None:
        self._do("copy", {**source, "dest": path, "follow": True}, self._is_ours(path))

    def exec_command(self, cmd: str, in_data: Any = None, sudoable: bool = True) -> Tuple[int, bytes, bytes]:
        result = self.command(cmd, in_data, becomes=False)
        return result["rc"], result["stdout"].encode("utf-8", "surrogateescape"), result["stderr"].encode("utf-8", "surrogateescape")

    def put_file(self, in_path: Any, out_path: Any) -> None:
        self.put({"src": os.path.abspath(as_text(in_path)), "decrypt": False}, as_text(out_path))

    def fetch_file(self, in_path: Any, out_path: Any) -> None:
        content = self._do("slurp", {"src": as_text(in_path)}, self._is_ours(as_text(in_path)))["content"]
        with open(out_path, "wb") as file:
            file.write(base64.b64decode(content))
