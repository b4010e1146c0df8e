"""How a module ends, and what it says on the way."""

import grp
import os
import pwd
import stat
import sys
import syslog
import traceback
from typing import Any, Dict, List, Optional, Set

from ansible.module_utils import _selinux
from ansible.module_utils._secrets import remove_values
from ansible.module_utils.common.text.converters import jsonify, to_text
from ansible.module_utils.parsing.convert_bool import boolean


class Reporting:
    """The base of AnsibleModule's other parts."""

    def __init__(self) -> None:
        self.params: Dict[str, Any] = {}
        self.check_mode = self.no_log = self._diff = self._debug = False
        self.no_log_values: Set[str] = set()
        self.cleanup_files: List[str] = []
        self._name = self._syslog_facility = ""
        self._notices: Dict[str, List[Any]] = {"warnings": [], "deprecations": []}

    def warn(self, warning: str) -> None:
        if not isinstance(warning, str):
            raise TypeError(f"warn requires a string not a {type(warning)}")
        self._notices["warnings"].append(warning)

    def deprecate(self, msg: str, version: Optional[str] = None, date: Optional[str] = None, collection_name: Optional[str] = None) -> None:
        when = {"version": version} if date is None else {"date": date}
        self._notices["deprecations"].append({"msg": msg, **when, "collection_name": collection_name})

    def log(self, msg: Any, log_args: object = None) -> None:
        if not self.no_log:
            syslog.openlog(f"ansible-{self._name}", 0, getattr(syslog, self._syslog_facility, syslog.LOG_USER))
            syslog.syslog(syslog.LOG_INFO, ascii(remove_values(to_text(msg), self.no_log_values))[1:-1])

    def debug(self, msg: str) -> None:
        if self._debug:
            self.log(f"[debug] {msg}")

    def boolean(self, arg: Any) -> Optional[bool]:
        try:
            return None if arg is None else boolean(arg)
        except TypeError as error:
            raise self._failure(str(error)) from None

    def jsonify(self, data: Any) -> str:
        return jsonify(data)

    def add_cleanup_file(self, path: str) -> None:
        self.cleanup_files.append(path)

    def cleanup(self, tmpfile: str) -> None:
        try:
            if os.path.exists(tmpfile):
                os.unlink(tmpfile)
        except OSError as error:
            sys.stderr.write(f"could not cleanup {tmpfile}: {error}")

    def do_cleanup_files(self) -> None:
        for path in self.cleanup_files:
            self.cleanup(path)

    def add_path_info(self, kwargs: Dict[str, Any]) -> Dict[str, Any]:
        path = kwargs.get("path", kwargs.get("dest"))
        if path is None or not os.path.exists(to_text(path)):
            return kwargs
        info = os.lstat(path)
        kwargs.update(uid=info.st_uid, gid=info.st_gid)
        for key, find, number in ("owner", pwd.getpwuid, info.st_uid), ("group", grp.getgrgid, info.st_gid):
            try:
                kwargs[key] = find(number)[0]
            except KeyError:
                kwargs[key] = str(number)
        kwargs["mode"] = f"0{stat.S_IMODE(info.st_mode):03o}"
        kwargs["state"] = "link" if os.path.islink(path) else "directory" if os.path.isdir(path) else "hard" if info.st_nlink > 1 else "file"
        if _selinux.enabled():
            kwargs["secontext"] = ":".join(part or "" for part in _selinux.context_of(path))
        kwargs["size"] = info.st_size
        return kwargs

    def exit_json(self, **kwargs: Any) -> None:
        self._report(kwargs)
        sys.exit(0)

    def fail_json(self, msg: Any, **kwargs: Any) -> None:
        kwargs.update(failed=True, msg=msg)
        if isinstance(kwargs.get("exception"), BaseException):
            error = kwargs["exception"]
            kwargs["exception"] = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        self._report(kwargs)
        sys.exit(1)

    def _failure(self, msg: str, **kwargs: Any) -> SystemExit:
        """Fails through fail_json, which a module may replace. Raise the result, in case that returns."""
        self.fail_json(msg=msg, **kwargs)
        return SystemExit(1)

    def _report(self, result: Dict[str, Any]) -> None:
        self.do_cleanup_files()
        self.add_path_info(result)
        result.setdefault("invocation", {"module_args": self.params})
        for key, note in ("warnings", self.warn), ("deprecations", self._deprecate_given):
            given = result.get(key, [])
            for notice in given if isinstance(given, list) else [given]:
                note(notice)
            if self._notices[key]:
                result[key] = self._notices[key]
        print("\n" + self.jsonify(remove_values(result, self.no_log_values)))

    def _deprecate_given(self, notice: Any) -> None:
        if isinstance(notice, dict):
            self.deprecate(notice["msg"], notice.get("version"), notice.get("date"), notice.get("collection_name"))
        elif isinstance(notice, (list, tuple)):
            self.deprecate(*notice)
        else:
            self.deprecate(notice)
