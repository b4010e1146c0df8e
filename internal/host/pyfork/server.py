"""Imports a library once, then forks for each job that arrives on descriptor 3."""

import array
import atexit
import base64
import gc
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import io
import json
import linecache
import os
import random
import runpy
import shutil
import signal
import site
import socket
import sys
import tempfile
import threading
import time
import traceback
import warnings
import zipfile
from types import CodeType
from typing import Any, Dict, List, Optional, Tuple

Job = Dict[str, Any]


class Archive(importlib.abc.InspectLoader):
    """Imports from a zip in memory."""

    def __init__(self, content: bytes) -> None:
        self.zip = zipfile.ZipFile(io.BytesIO(content))
        self.entries: Dict[str, Optional[zipfile.ZipInfo]] = {}
        self.compiled: Dict[str, CodeType] = {}
        for entry in self.zip.infolist():
            parts = entry.filename[: -len(".py")].split("/")
            for depth in range(1, len(parts)):
                self.entries.setdefault(".".join(parts[:depth]), None)
            self.entries[".".join(parts[:-1] if parts[-1] == "__init__" else parts)] = entry

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[importlib.machinery.ModuleSpec]:
        if name not in self.entries:
            return None
        spec = importlib.machinery.ModuleSpec(name, self, origin=self.origin(name), is_package=self.is_package(name))
        spec.has_location = True
        return spec

    def origin(self, name: str) -> str:
        entry = self.entries[name]
        return name if entry is None else os.fsdecode(entry.comment) or entry.filename

    def is_package(self, name: str) -> bool:
        entry = self.entries[name]
        return entry is None or entry.filename.endswith("/__init__.py")

    def get_source(self, name: str) -> str:
        entry = self.entries[name]
        return "" if entry is None else importlib.util.decode_source(self.zip.read(entry))

    def get_code(self, name: str) -> CodeType:
        if name not in self.compiled:
            source, origin = self.get_source(name), self.origin(name)
            # The name is the controller's. This host may have another file there.
            linecache.cache[origin] = (len(source), None, source.splitlines(True), origin)
            self.compiled[name] = compile(source, origin, "exec", dont_inherit=True)
        return self.compiled[name]

    def compile_all(self) -> None:
        for name in self.entries:
            try:
                self.get_code(name)
            except (SyntaxError, ValueError):
                continue  # the job that imports it reports it


def installed_state() -> List[object]:
    """Changes when a package is installed, or the interpreter replaced."""
    folders = [sys.executable, *sys.path, site.USER_SITE or "", *getattr(site, "getsitepackages", list)()]
    return [os.path.exists(path) and os.stat(path).st_mtime_ns for path in folders]


def serve() -> Tuple[Job, Dict[str, Archive]]:
    """Returns only in the process of a job."""
    requests, state = socket.socket(socket.AF_UNIX, fileno=3), installed_state()
    archives: Dict[str, Archive] = {}
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        fds = array.array("i")
        _, attached, _, _ = requests.recvmsg(1, socket.CMSG_SPACE(3 * fds.itemsize))
        if not attached or installed_state() != state:
            os._exit(0)
        fds.frombytes(attached[0][2])
        with open(fds[0], "rb", closefd=False) as control:
            line = control.readline()
        if line.endswith(b"\n"):
            job = json.loads(line.decode())
            prepare(job, archives)
            if os.fork() == 0:
                requests.close()
                supervise(*fds)
                return job, archives
        for fd in fds:
            os.close(fd)


def prepare(job: Job, archives: Dict[str, Archive]) -> None:
    """Does, ahead of the fork, what later jobs can share."""
    for digest, content in job.pop("archives").items():
        archives[digest] = Archive(base64.b64decode(content))
        if digest == job["library"]:
            sys.meta_path.insert(0, archives[digest])
            importlib.import_module(job["preload"])
        else:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                archives[digest].compile_all()
        if hasattr(gc, "freeze"):
            gc.freeze()  # a fork that collected these objects would have to copy their pages


def supervise(control: int, stdout: int, stderr: int) -> None:
    """Forks again and returns in the child. The parent reports the child's exit code."""
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for source, target in (os.open(os.devnull, os.O_RDONLY), 0), (stdout, 1), (stderr, 2):
        os.dup2(source, target)
        os.close(source)
    os.write(control, b"%d\n" % os.getpid())
    child = os.fork()
    if child == 0:
        os.close(control)
        return

    def end_when_abandoned() -> None:
        try:
            os.read(control, 1)
        finally:
            if not finished.is_set():
                for signum in signal.SIGTERM, signal.SIGKILL:
                    os.killpg(0, signum)
                    time.sleep(1)

    finished = threading.Event()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=end_when_abandoned, daemon=True).start()
    _, status = os.waitpid(child, 0)
    finished.set()
    try:
        if os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGTERM:
            os.killpg(0, signal.SIGKILL)
        os.write(control, b"%d\n" % (-os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)))
    finally:
        os._exit(0)


def enter_environment(job: Job) -> None:
    given = dict(base64.b64decode(pair).partition(b"=")[::2] for pair in job["env"])
    coerced_locale = os.environb.get(b"LC_CTYPE")
    os.environb.clear()
    os.environb.update(given)
    if coerced_locale:
        os.environb[b"LC_CTYPE"] = coerced_locale
    if job["dir"]:
        os.chdir(job["dir"])
    time.tzset()
    random.seed()
    tempfile.tempdir = None


def run(job: Job, archives: Dict[str, Archive]) -> None:
    enter_environment(job)
    sys.meta_path.insert(1, archives[job["program"]])
    preloaded = vars(sys.modules[job["preload"]])
    preloaded.update(job["texts"] or {})
    preloaded.update({name: text.encode() for name, text in (job["bytes"] or {}).items()})
    folder = None
    if job["on_disk"]:
        folder = tempfile.mkdtemp(prefix="slipway-")
        atexit.register(shutil.rmtree, folder, True)
        for digest in job["program"], job["library"]:
            archives[digest].zip.extractall(folder)
        for parent, _, _ in os.walk(folder):
            open(os.path.join(parent, "__init__.py"), "a").close()
    try:
        runpy.run_module(job["main"], {"_module_fqn": job["main"], "_modlib_path": folder}, "__main__", alter_sys=True)
    except Exception:
        traceback.print_exc()
        sys.exit(1)


sys.path[:] = [path for path in sys.path if path]
run(*serve())
