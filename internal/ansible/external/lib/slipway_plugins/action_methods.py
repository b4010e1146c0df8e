"""The methods of ActionBase that reach the host. They replace those of whichever ActionBase a plugin extends."""

import posixpath
import re
import shlex
from typing import Any, Dict, Iterable, Optional, Tuple

from slipway_bridge.values import Lazy
from slipway_plugins.connection import Connection, as_text, failure


def manner_of(task: Any, context: Any, variables: Any) -> Dict[str, Any]:
    """Returns what the controller must know of a plugin's task in order to do some work for it."""
    task.refuse_changes(heeded=("args", "action", "name", "check_mode", "diff"))
    context.refuse_changes(heeded=[name for name in ("check_mode", "diff") if getattr(context, name) == getattr(task, name)])
    changed = variables.additions() if isinstance(variables, Lazy) else variables or {}
    interpreters = {name: value for name, value in changed.items() if re.fullmatch(r"ansible_\w+_interpreter", str(name))}
    return {"check": bool(task.check_mode), "diff": bool(task.diff), "interpreters": interpreters}


class Methods:
    _connection: Connection
    _task: Any
    _play_context: Any

    def _execute_module(
        self,
        module_name: Optional[str] = None,
        module_args: Any = None,
        tmp: object = None,
        task_vars: Any = None,
        persist_files: bool = False,
        delete_remote_tmp: object = None,
        wrap_async: bool = False,
        ignore_unknown_opts: bool = False,
    ) -> Dict[str, Any]:
        if wrap_async or ignore_unknown_opts:
            raise NotImplementedError("wrap_async and ignore_unknown_opts of _execute_module are not supported")
        args = self._task.args if module_args is None else module_args
        name, args = self._as_native(module_name or self._task.action, dict(args))
        return self._connection.run(name, args, as_module=True, **manner_of(self._task, self._play_context, task_vars))

    def _as_native(self, name: str, args: Dict[str, Any]) -> Tuple[str, Dict[str, Any]]:
        """Replaces the private options by which Ansible's own actions talk to their modules."""
        short = re.sub(r"^ansible\.(builtin|legacy)\.", "", name)
        if short == "command" and args.pop("_uses_shell", False):
            return "ansible.legacy.shell", args
        basename = args.pop("_original_basename", None) if short in ("copy", "file") else None
        if basename and args.get("state") not in ("directory", "absent"):
            key = "dest" if "dest" in args else "path"
            if args[key].endswith("/") or self._execute_remote_stat(args[key], None, True, checksum=False).get("isdir"):
                if short == "copy" and args[key].endswith("/") and not self._task.check_mode:
                    self._make_parent(posixpath.join(args[key], basename), args)
                args[key] = posixpath.join(args[key], basename)
        return name, args

    def _make_parent(self, path: str, args: Dict[str, Any]) -> None:
        parent = posixpath.dirname(path)
        if not self._remote_file_exists(parent):
            attributes = {"owner": args.get("owner"), "group": args.get("group"), "mode": args.get("directory_mode")}
            self._connection.run("ansible.builtin.file", {"path": parent, "state": "directory", **attributes})

    def _low_level_execute_command(
        self,
        cmd: Any,
        sudoable: bool = True,
        in_data: Any = None,
        executable: Optional[str] = None,
        encoding_errors: object = None,
        chdir: Optional[str] = None,
    ) -> Dict[str, Any]:
        manner_of(self._task, self._play_context, None)
        line = f"cd {chdir} && {as_text(cmd)}" if chdir else as_text(cmd)
        return self._connection.command(line, in_data, sudoable, executable)

    def _early_needs_tmp_path(self) -> bool:
        shell = self._connection._shell
        shell.wants_folder = shell.folder is None and (shell.wants_folder or getattr(self, "TRANSFERS_FILES", False))
        return False

    def _make_tmp_path(self, remote_user: object = None) -> str:
        folder = self._connection._shell.tmpdir = self._connection.make_folder()
        return folder

    def _remove_tmp_path(self, tmp_path: Optional[str], force: bool = False) -> None:
        shell = self._connection._shell
        path = tmp_path or shell.folder
        if path:
            self._connection.remove_folder(path)
        if path == shell.folder:
            shell.tmpdir = None

    def _transfer_file(self, local_path: Any, remote_path: Any) -> Any:
        self._connection.put_file(local_path, remote_path)
        return remote_path

    def _transfer_data(self, remote_path: Any, data: Any) -> Any:
        self._connection.put({"content": data}, as_text(remote_path))
        return remote_path

    def _fixup_perms2(self, remote_paths: Iterable[str], remote_user: object = None, execute: bool = True) -> Any:
        if execute:  # the files are the task's user's already
            result = self._connection.command("chmod u+x " + " ".join(map(shlex.quote, remote_paths)), becomes=False)
            if result["rc"]:
                raise failure("AnsibleError", "Failed to set execute bit on remote files: " + result["stderr"])
        return remote_paths

    def _remote_file_exists(self, path: str) -> bool:
        return not self._connection.command("test -e " + shlex.quote(path))["rc"]

    def _remote_expand_user(self, path: str, sudoable: bool = True, pathsep: object = None) -> str:
        home, slash, rest = path.partition("/")
        if not re.fullmatch(r"~[\w.-]*", home):
            return path
        return str(self._connection.command("echo " + home, becomes=sudoable)["stdout"].strip() + slash + rest)

    def _execute_remote_stat(self, path: str, all_vars: Any, follow: bool, tmp: object = None, checksum: bool = True) -> Any:
        result = self._connection.run("ansible.legacy.stat", {"path": path, "follow": follow, "get_checksum": checksum})
        if result.get("failed"):
            raise failure("AnsibleError", f"Failed to get information on remote file ({path}): {result['msg']}")
        return {"checksum": "" if result["stat"]["exists"] else "1", **result["stat"]}

    def _get_remote_user(self) -> Any:
        return self._play_context.remote_user

    def _find_needle(self, dirname: str, needle: str) -> Any:
        return self._connection.call.ask("find_file", dirname, needle)


def install(base: type) -> None:
    for name, method in vars(Methods).items():
        if not name.startswith("__"):
            setattr(base, name, method)
