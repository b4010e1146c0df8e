"""File contexts, through the host's libselinux."""

import os
from typing import Any, List, Optional

Context = List[Optional[str]]


def enabled() -> bool:
    return os.path.exists("/sys/fs/selinux/enforce") and os.path.exists("/etc/selinux/config")


def blank() -> Context:
    return [None] * (4 if enabled() and _call("is_selinux_mls_enabled") == 1 else 3)


def _call(function: str, *args: Any) -> int:
    import ctypes

    status: int = getattr(ctypes.CDLL("libselinux.so.1", use_errno=True), function)(*args)
    if status < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return status


def _ask(function: str, *args: Any) -> Context:
    import ctypes

    answer = ctypes.c_char_p()
    _call(function, *args, ctypes.byref(answer))
    return list((answer.value or b"").decode().split(":", 3))


def context_of(path: Any) -> Context:
    return _ask("lgetfilecon_raw", os.fsencode(path)) if enabled() else blank()


def default_for(path: Any, mode: int = 0) -> Context:
    try:
        return _ask("matchpathcon", os.fsencode(path), mode) if enabled() else blank()
    except OSError:
        return blank()


def set_context(path: Any, context: Context) -> None:
    _call("lsetfilecon", os.fsencode(path), ":".join(part or "" for part in context).encode())


def is_fixed_by_mount(path: Any, filesystems: List[str]) -> bool:
    """Reports whether path is on a file system whose files all have the mount's context."""
    point = os.path.realpath(os.fsdecode(path))
    while not os.path.ismount(point):
        point = os.path.dirname(point)
    with open("/proc/mounts", errors="surrogateescape") as mounts:
        return any(fields[1] == point and any(name in fields[2] for name in filesystems) for fields in map(str.split, mounts))
