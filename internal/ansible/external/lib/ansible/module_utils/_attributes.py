"""A file's owner, group, mode, flags and SELinux context."""

import grp
import os
import pwd
import re
import stat
from typing import Any, Dict, List, Optional

from ansible.module_utils import _selinux
from ansible.module_utils._commands import Commands
from ansible.module_utils.common.text.converters import to_text

Diff = Optional[Dict[str, Any]]

FILE_COMMON_ARGUMENTS: Dict[str, Dict[str, Any]] = {
    "mode": {"type": "raw"},
    **{name: {"type": "str"} for name in ("owner", "group", "seuser", "serole", "selevel", "setype")},
    "attributes": {"type": "str", "aliases": ["attr"]},
    "unsafe_writes": {"type": "bool", "default": False},
}

_CLASS_BITS = {"u": 0o4700, "g": 0o2070, "o": 0o1007, "a": 0o7777}


def current_umask() -> int:
    umask = os.umask(0)
    os.umask(umask)
    return umask


def _symbolic(text: str, info: os.stat_result) -> int:
    mode = stat.S_IMODE(info.st_mode)
    for clause in text.split(","):
        match = re.fullmatch(r"([ugoa]*)((?:[-+=][rwxXstugo]*)+)", clause)
        if not match:
            raise ValueError(f"bad symbolic permission for mode: {clause}")
        classes = sum(_CLASS_BITS[who] for who in set((match.group(1) or "a").replace("a", "ugo")))
        allowed = classes if match.group(1) else classes & ~current_umask()
        for operator, letters in re.findall(r"([-+=])(\w*)", match.group(2)):
            meanings = {"r": 0o444, "w": 0o222, "x": 0o111, "s": 0o6000, "t": 0o1000}
            meanings["X"] = 0o111 if stat.S_ISDIR(info.st_mode) or mode & 0o111 else 0
            meanings.update({who: (mode >> shift & 7) * 0o111 for who, shift in (("u", 6), ("g", 3), ("o", 0))})
            bits = 0
            for letter in letters:
                bits |= meanings[letter] & (allowed if letter in "rwx" else classes)
            mode = mode | bits if operator == "+" else mode & ~bits if operator == "-" else mode & ~classes | bits
    return mode


def _note(diff: Diff, key: str, before: object, after: object) -> None:
    if diff is not None:
        diff.setdefault("before", {})[key] = before
        diff.setdefault("after", {})[key] = after


def _expanded(path: Any, expand: bool = True) -> str:
    text: str = to_text(path)
    return os.path.expanduser(os.path.expandvars(text)) if expand else text


class Attributes(Commands):
    """The part of AnsibleModule that applies the common file arguments."""

    def __init__(self) -> None:
        super().__init__()
        self._selinux_special_fs: List[str] = []

    def selinux_enabled(self) -> bool:
        return _selinux.enabled()

    def selinux_mls_enabled(self) -> bool:
        return len(_selinux.blank()) == 4

    def selinux_initial_context(self) -> _selinux.Context:
        return _selinux.blank()

    def selinux_context(self, path: Any) -> _selinux.Context:
        return _selinux.context_of(path)

    def selinux_default_context(self, path: Any, mode: int = 0) -> _selinux.Context:
        return _selinux.default_for(path, mode)

    def user_and_group(self, path: Any, expand: bool = True) -> Any:
        info = os.lstat(_expanded(path, expand))
        return info.st_uid, info.st_gid

    def load_file_common_arguments(self, params: Dict[str, Any], path: Any = None) -> Dict[str, Any]:
        path = params.get("path", params.get("dest")) if path is None else path
        if path is None:
            return {}
        path = _expanded(path)
        if params.get("follow") and os.path.islink(path):
            path = os.path.realpath(path)
        labels = ("seuser", "serole", "setype", "selevel")
        context = [default if params.get(name) == "_default" else params.get(name) for name, default in zip(labels, _selinux.default_for(path))]
        return {"path": path, "secontext": context, **{name: params.get(name) for name in ("mode", "owner", "group", "attributes", *labels)}}

    def check_file_absent_if_check_mode(self, file_path: Any) -> bool:
        return self.check_mode and not os.path.exists(file_path)

    def set_default_selinux_context(self, path: Any, changed: bool) -> bool:
        return self.set_context_if_different(path, _selinux.default_for(path), changed)

    def set_context_if_different(self, path: Any, context: _selinux.Context, changed: bool, diff: Diff = None) -> bool:
        if not _selinux.enabled():
            return changed
        if self.check_file_absent_if_check_mode(path):
            return True
        old = _selinux.context_of(path)
        new = [wanted or has for has, wanted in zip(old, [*context, None])]
        if new == old or _selinux.is_fixed_by_mount(path, self._selinux_special_fs):
            return changed
        _note(diff, "secontext", old, new)
        try:
            if not self.check_mode:
                _selinux.set_context(path, new)
        except OSError as error:
            raise self._failure(f"invalid selinux context: {error}", path=path, new_context=new, cur_context=old, input_was=context) from None
        return True

    def _set_id(self, key: str, path: str, wanted: Any, diff: Diff) -> bool:
        if self.check_file_absent_if_check_mode(path):
            return True
        is_owner = key == "owner"
        verb, old = "chown" if is_owner else "chgrp", self.user_and_group(path, False)[0 if is_owner else 1]
        try:
            new = int(wanted) if str(wanted).isdigit() else pwd.getpwnam(wanted).pw_uid if is_owner else grp.getgrnam(wanted).gr_gid
        except KeyError:
            raise self._failure(f"{verb} failed: failed to look up {'user' if is_owner else 'group'} {wanted}", path=path) from None
        if new != old:
            _note(diff, key, old, new)
            try:
                if not self.check_mode:
                    os.lchown(path, new if is_owner else -1, -1 if is_owner else new)
            except OSError as error:
                raise self._failure(f"chown failed: {error}" if is_owner else "chgrp failed", path=path) from None
        return bool(new != old)

    def set_owner_if_different(self, path: Any, owner: Any, changed: bool, diff: Diff = None, expand: bool = True) -> bool:
        return (owner is not None and self._set_id("owner", _expanded(path, expand), owner, diff)) or changed

    def set_group_if_different(self, path: Any, group: Any, changed: bool, diff: Diff = None, expand: bool = True) -> bool:
        return (group is not None and self._set_id("group", _expanded(path, expand), group, diff)) or changed

    def set_mode_if_different(self, path: Any, mode: Any, changed: bool, diff: Diff = None, expand: bool = True) -> bool:
        if mode is None:
            return changed
        path = _expanded(path, expand)
        if self.check_file_absent_if_check_mode(path):
            return True
        info = os.lstat(path)
        try:
            if not isinstance(mode, int):
                mode = int(mode, 8) if re.fullmatch(r"\s*(0o)?[0-7]+\s*", mode) else _symbolic(mode, info)
        except (TypeError, ValueError) as error:
            raise self._failure("mode must be in octal or symbolic form", path=path, details=str(error)) from None
        old = stat.S_IMODE(info.st_mode)
        if mode == old:
            return changed
        _note(diff, "mode", f"0{old:03o}", f"0{mode:03o}")
        if self.check_mode:
            return True
        if not stat.S_ISLNK(info.st_mode):
            os.chmod(path, mode)
        return changed or stat.S_IMODE(os.lstat(path).st_mode) != old

    def _flags_of(self, path: str) -> str:
        lsattr = self.get_bin_path("lsattr")
        code, output, _ = self.run_command([lsattr, "-d", path]) if lsattr else (1, "", "")
        return str(output.split()[0].replace("-", "")) if code == 0 else ""

    def set_attributes_if_different(self, path: Any, attributes: Optional[str], changed: bool, diff: Diff = None, expand: bool = True) -> bool:
        if attributes is None:
            return changed
        path = _expanded(path, expand)
        if self.check_file_absent_if_check_mode(path):
            return True
        operator, flags = (attributes[0], attributes[1:]) if attributes.startswith(("-", "+")) else ("=", attributes)
        old, chattr = self._flags_of(path), self.get_bin_path("chattr")
        if not chattr or (old == flags and operator != "-"):
            return changed
        _note(diff, "attributes", old, operator + flags)
        if not self.check_mode:
            code, _, complaint = self.run_command([chattr, operator + flags, path])
            if code != 0 or complaint:
                raise self._failure("chattr failed", path=path, details=f"Error while setting attributes: {complaint}")
        return True

    def set_fs_attributes_if_different(self, file_args: Dict[str, Any], changed: bool, diff: Diff = None, expand: bool = True) -> bool:
        path = file_args["path"]
        changed = self.set_context_if_different(path, file_args["secontext"], changed, diff)
        changed = self.set_owner_if_different(path, file_args["owner"], changed, diff, expand)
        changed = self.set_group_if_different(path, file_args["group"], changed, diff, expand)
        changed = self.set_mode_if_different(path, file_args["mode"], changed, diff, expand)
        return self.set_attributes_if_different(path, file_args["attributes"], changed, diff, expand)

    set_directory_attributes_if_different = set_file_attributes_if_different = set_fs_attributes_if_different
