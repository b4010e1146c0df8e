"""Replacing, copying and summing files."""

import atexit
import contextlib
import errno
import hashlib
import os
import shutil
import stat
import tempfile
import time
from typing import Any, Optional

from ansible.module_utils import _selinux
from ansible.module_utils._attributes import Attributes, current_umask
from ansible.module_utils.common.text.converters import to_text


class Files(Attributes):
    """The part of AnsibleModule that handles files' contents."""

    def __init__(self) -> None:
        super().__init__()
        self._tmpdir: Optional[str] = None
        self._remote_tmp = "~/.ansible/tmp"

    @property
    def tmpdir(self) -> str:
        if self._tmpdir is None:
            parent = os.path.expanduser(os.path.expandvars(self._remote_tmp))
            try:
                os.makedirs(parent, 0o700, exist_ok=True)
                self._tmpdir = tempfile.mkdtemp(prefix="ansible-moduletmp-", dir=parent)
            except OSError:
                self._tmpdir = tempfile.mkdtemp(prefix="ansible-moduletmp-")
            atexit.register(shutil.rmtree, self._tmpdir, True)
        return self._tmpdir

    def digest_from_file(self, filename: Any, algorithm: Any) -> Optional[str]:
        if not os.path.exists(filename):
            return None
        if os.path.isdir(filename):
            raise self._failure(f"attempted to take checksum of directory: {to_text(filename)}")
        try:
            digest = algorithm if hasattr(algorithm, "hexdigest") else hashlib.new(algorithm)
        except ValueError:
            known = ", ".join(sorted(hashlib.algorithms_available))
            raise self._failure(f"Could not hash file '{filename}' with algorithm '{algorithm}'. Available algorithms: {known}") from None
        with open(filename, "rb") as file:
            for block in iter(lambda: file.read(1 << 16), b""):
                digest.update(block)
        return str(digest.hexdigest())

    def md5(self, filename: Any) -> Optional[str]:
        return self.digest_from_file(filename, "md5")

    def sha1(self, filename: Any) -> Optional[str]:
        return self.digest_from_file(filename, "sha1")

    def sha256(self, filename: Any) -> Optional[str]:
        return self.digest_from_file(filename, "sha256")

    def append_to_file(self, filename: str, str: str) -> None:
        with open(os.path.expandvars(os.path.expanduser(filename)), "a") as file:
            file.write(str)

    def backup_local(self, fn: Any) -> str:
        if not os.path.exists(fn):
            return ""
        backup = f"{to_text(fn)}.{os.getpid()}.{time.strftime('%Y-%m-%d@%H:%M:%S~')}"
        try:
            self.preserved_copy(fn, backup)
        except OSError as error:
            raise self._failure(f"Could not make backup of {fn} to {backup}: {error}") from None
        return backup

    def preserved_copy(self, src: Any, dest: Any) -> None:
        shutil.copy2(src, dest)
        self.set_context_if_different(dest, _selinux.context_of(src), False)
        with contextlib.suppress(PermissionError):
            os.chown(dest, os.stat(src).st_uid, os.stat(src).st_gid)
        self.set_attributes_if_different(dest, self._flags_of(src), True)

    def atomic_move(self, src: Any, dest: Any, unsafe_writes: bool = False, keep_dest_attrs: bool = True) -> None:
        src, dest = to_text(src), to_text(dest)
        folder, is_new = os.path.dirname(dest) or ".", not os.path.exists(dest)
        old = os.stat(dest) if keep_dest_attrs and not is_new else None
        context = _selinux.context_of(dest) if old else _selinux.default_for(dest)

        def dress(path: str) -> None:
            with contextlib.suppress(PermissionError):
                if old:
                    os.chown(path, old.st_uid, old.st_gid)
                    shutil.copystat(dest, path)
                    os.utime(path)
                elif is_new:
                    os.chmod(path, 0o666 & ~current_umask())
                    parent = os.stat(folder)
                    os.chown(path, os.geteuid(), parent.st_gid if parent.st_mode & stat.S_ISGID else os.getegid())
            self.set_context_if_different(path, context, False)

        try:
            dress(src)
            os.rename(src, dest)
            return
        except OSError as error:
            if error.errno not in (errno.EPERM, errno.EXDEV, errno.EACCES, errno.ETXTBSY, errno.EBUSY):
                raise self._failure(f"Could not replace file: {src} to {dest}: {error}") from None
        staged = ""
        try:
            descriptor, staged = tempfile.mkstemp(prefix=".ansible_tmp", suffix=os.path.basename(dest), dir=folder)
            os.close(descriptor)
            shutil.copy2(src, staged)
            dress(staged)
            os.rename(staged, dest)
            with contextlib.suppress(PermissionError):
                os.unlink(src)
        except OSError as error:
            self.cleanup(staged)
            if not unsafe_writes:
                raise self._failure(f"Failed to replace file: {src} to {dest}: {error}") from None
            shutil.copyfile(src, dest)
