"""AnsibleModule. Older modules take the standard library from here too, with "import *"."""

import atexit
import copy
import datetime
import errno
import fcntl
import grp
import hashlib
import json
import locale
import os
import platform
import pwd
import re
import select
import selectors
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import syslog
import tempfile
import time
import traceback
import types
from collections import deque
from collections.abc import KeysView, Mapping, MutableMapping, MutableSequence, MutableSet, Sequence, Set
from functools import reduce
from itertools import chain, repeat
from typing import Any, Dict, Optional

from ansible.module_utils._arguments import AnsibleFallbackNotFound, Validation, env_fallback
from ansible.module_utils._attributes import FILE_COMMON_ARGUMENTS
from ansible.module_utils._files import Files
from ansible.module_utils._secrets import remove_values
from ansible.module_utils.common.process import get_bin_path
from ansible.module_utils.common.text.converters import jsonify, to_bytes, to_native, to_text
from ansible.module_utils.common.text.formatters import bytes_to_human, human_to_bytes
from ansible.module_utils.parsing.convert_bool import BOOLEANS, BOOLEANS_FALSE, BOOLEANS_TRUE, boolean
from ansible.module_utils.six import PY2, PY3, b, binary_type, integer_types, iteritems, string_types, text_type

_ANSIBLE_ARGS = b""

_LOOKS_SECRET = re.compile(r"(.+[-_\s])?pass([-_\s]?(word|phrase|wrd|wd)?)([-_\s].+)?", re.IGNORECASE)


def _load_params() -> Any:
    return json.loads(_ANSIBLE_ARGS.decode())["ANSIBLE_MODULE_ARGS"]


def _can_read_cwd() -> bool:
    try:
        return os.access(os.getcwd(), os.R_OK)
    except OSError:
        return False


def missing_required_lib(library: str, reason: Optional[str] = None, url: Optional[str] = None) -> str:
    return (
        f"Failed to import the required Python library ({library}) on {platform.node()}'s Python {sys.executable}."
        + (f" This is required {reason}." if reason else "")
        + (f" See {url} for more info." if url else "")
        + " Please read the module documentation and install it in the appropriate location. If the required library is installed,"
        " but Ansible is using the wrong Python interpreter, please consult the documentation on ansible_python_interpreter"
    )


class AnsibleModule(Files):
    """Validates the task's arguments, and ends the process if they are wrong."""

    def __init__(
        self,
        argument_spec: Dict[str, Any],
        bypass_checks: bool = False,
        no_log: bool = False,
        mutually_exclusive: Any = None,
        required_together: Any = None,
        required_one_of: Any = None,
        add_file_common_args: bool = False,
        supports_check_mode: bool = False,
        required_if: Any = None,
        required_by: Any = None,
    ) -> None:
        super().__init__()
        self.argument_spec, self.supports_check_mode, self.bypass_checks, self.no_log = argument_spec, supports_check_mode, bypass_checks, no_log
        self.mutually_exclusive, self.required_together, self.required_one_of = mutually_exclusive, required_together, required_one_of
        self.required_if, self.required_by = required_if, required_by
        if add_file_common_args:
            for name, option in FILE_COMMON_ARGUMENTS.items():
                argument_spec.setdefault(name, option)
        self.aliases = {alias: name for name, option in argument_spec.items() for alias in option.get("aliases") or ()}
        self.params = _load_params()
        self._take_settings()
        self._use_locale()
        self._validate()
        if self.check_mode and not supports_check_mode:
            self.exit_json(skipped=True, msg=f"remote module ({self._name}) does not support check mode")
        for name in self.params:
            if argument_spec.get(self.aliases.get(name, name), {}).get("no_log") is None and _LOOKS_SECRET.fullmatch(name) and not self.no_log:
                self.warn(f"Module did not set no_log for {name}")
        if not _can_read_cwd():
            os.chdir(next(path for path in (os.path.expanduser("~"), tempfile.gettempdir(), "/") if os.access(path, os.R_OK | os.X_OK)))

    def _take_settings(self) -> None:
        public = {"check_mode": "check_mode", "no_log": "no_log", "version": "ansible_version"}
        renamed = {"module_name": "_name", "socket": "_socket_path", "shell_executable": "_shell", **public}
        for key in [key for key in self.params if key.startswith("_ansible_")]:
            name = key[len("_ansible_") :]
            setattr(self, renamed.get(name, "_" + name), self.params.pop(key))

    def _use_locale(self) -> None:
        for name in "", "C.utf8", "C":
            try:
                locale.setlocale(locale.LC_ALL, name)
            except locale.Error:
                continue
            if name:
                os.environ.update(LANG=name, LC_ALL=name, LC_MESSAGES=name)
            return

    def _validate(self) -> None:
        validation = Validation(self._name)
        validation.run(self.argument_spec, vars(self), self.params)
        self.no_log_values.update(validation.secrets)
        for warning in validation.warnings:
            self.warn(warning)
        for notice in validation.deprecations:
            self.deprecate(**notice)
        if validation.errors:
            self.fail_json(msg=validation.errors[0])

    def fail_on_missing_params(self, required_params: Any = None) -> None:
        missing = [name for name in required_params or () if not self.params.get(name)]
        if missing:
            self.fail_json(msg="missing required arguments: " + ", ".join(missing))

    def from_json(self, data: Any) -> Any:
        return json.loads(data)

    def is_executable(self, path: Any) -> int:
        return os.stat(path).st_mode & 0o111

    def bytes_to_human(self, size: float) -> str:
        return bytes_to_human(size)

    pretty_bytes = bytes_to_human

    def human_to_bytes(self, number: Any, isbits: bool = False) -> int:
        return human_to_bytes(number, isbits=isbits)
