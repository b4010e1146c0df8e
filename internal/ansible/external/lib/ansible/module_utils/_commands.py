"""Running programs from a module."""

import os
import re
import selectors
import shlex
import subprocess
import threading
from typing import Any, Callable, Dict, Iterable, List, Mapping, Optional, Sequence, Tuple

from ansible.module_utils._reporting import Reporting
from ansible.module_utils.common.process import get_bin_path
from ansible.module_utils.common.text.converters import to_bytes, to_text

_PROMPTED = b"A prompt was encountered while running a command, but no input data was specified"


def _feed(process: "subprocess.Popen[bytes]", data: bytes) -> None:
    try:
        if process.stdin:
            with process.stdin:
                process.stdin.write(data)
    except BrokenPipeError:
        return


def _collect(process: "subprocess.Popen[bytes]", prompt: Optional[bytes]) -> Tuple[int, bytes, bytes]:
    """Reads until the program ends, not until a daemon that it started lets go of the pipes."""
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        for pipe, buffer in (process.stdout, stdout), (process.stderr, stderr):
            if pipe:
                selector.register(pipe, selectors.EVENT_READ, buffer)
        while selector.get_map():
            ended = process.poll() is not None
            ready = selector.select(1)
            if ended and not ready:
                break
            for key, _ in ready:
                chunk = os.read(key.fd, 1 << 16)
                key.data.extend(chunk)
                if not chunk:
                    selector.unregister(key.fileobj)
            if prompt and re.search(prompt, stdout, re.MULTILINE):
                return 257, bytes(stdout), _PROMPTED
    return process.wait(), bytes(stdout), bytes(stderr)


def _shown(args: Any) -> str:
    """Spells a command line for a result, without what looks like a password."""
    words, hide_next = [], False
    for word in shlex.split(to_text(args)) if isinstance(args, (str, bytes)) else map(to_text, args):
        name, equals, _ = word.partition("=")
        if hide_next:
            word, hide_next = "********", False
        elif re.match(r"-{0,2}pass[-_]?(word|wd)?", word):
            word, hide_next = name + "=********" if equals else word, not equals
        words.append(shlex.quote(re.sub(r"(://[^/:@]*:)[^@]*@", r"\1********@", word)))
    return " ".join(words)


class Commands(Reporting):
    """The part of AnsibleModule that runs programs."""

    def __init__(self) -> None:
        super().__init__()
        self.run_command_environ_update: Dict[str, str] = {}
        self._shell = "/bin/sh"

    def get_bin_path(self, arg: str, required: bool = False, opt_dirs: Optional[Iterable[str]] = None) -> Optional[str]:
        try:
            return get_bin_path(arg, opt_dirs)
        except ValueError as error:
            if required:
                raise self._failure(str(error)) from None
            return None

    def _argv(self, args: Any, shell: Optional[str], expand: bool) -> List[bytes]:
        if not isinstance(args, (list, str, bytes)):
            raise self._failure("Argument 'args' to run_command must be list or string", rc=257, cmd=args)
        if shell:
            line = " ".join(shlex.quote(to_text(word)) for word in args) if isinstance(args, list) else args
            return [to_bytes(shell), b"-c", to_bytes(line)]
        words = [to_text(word) for word in (args if isinstance(args, list) else shlex.split(to_text(args))) if word is not None]
        return [to_bytes(os.path.expanduser(os.path.expandvars(word)) if expand else word) for word in words]

    def run_command(
        self,
        args: Any,
        check_rc: bool = False,
        close_fds: bool = True,
        executable: Optional[str] = None,
        data: Any = None,
        binary_data: bool = False,
        path_prefix: Optional[str] = None,
        cwd: Optional[str] = None,
        use_unsafe_shell: bool = False,
        prompt_regex: Any = None,
        environ_update: Optional[Mapping[str, str]] = None,
        umask: Optional[int] = None,
        encoding: Optional[str] = "utf-8",
        errors: str = "surrogate_or_strict",
        expand_user_and_vars: bool = True,
        pass_fds: Optional[Sequence[int]] = None,
        before_communicate_callback: Optional[Callable[[Any], None]] = None,
        ignore_invalid_cwd: bool = True,
        handle_exceptions: bool = True,
    ) -> Tuple[int, Any, Any]:
        argv = self._argv(args, (executable or self._shell) if use_unsafe_shell else None, expand_user_and_vars)
        env = {**os.environ, **self.run_command_environ_update, **(environ_update or {})}
        if path_prefix:
            env["PATH"] = ":".join(filter(None, [path_prefix, env.get("PATH")]))
        cwd = os.path.abspath(os.path.expanduser(cwd)) if cwd else None
        if cwd and not os.path.isdir(cwd):
            if not ignore_invalid_cwd:
                raise self._failure(f"Provided cwd is not a valid directory: {cwd}")
            cwd = None
        try:
            process = subprocess.Popen(
                argv,
                executable=executable,
                stdin=subprocess.PIPE if data else None,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                close_fds=close_fds,
                pass_fds=pass_fds or (),
                cwd=cwd,
                env=env,
                preexec_fn=(lambda: os.umask(umask)) if umask else None,
            )
        except OSError as error:
            if not handle_exceptions:
                raise
            raise self._failure(str(error), rc=error.errno, stdout="", stderr="", cmd=_shown(argv)) from None
        if before_communicate_callback:
            before_communicate_callback(process)
        if data:
            threading.Thread(target=_feed, args=(process, to_bytes(data) + (b"" if binary_data else b"\n")), daemon=True).start()
        code, stdout, stderr = _collect(process, to_bytes(prompt_regex) if prompt_regex and not data else None)
        if code != 0 and check_rc and stderr != _PROMPTED:
            shown = _shown(argv[2] if use_unsafe_shell and not executable else argv)
            raise self._failure(to_text(stderr.rstrip()), cmd=shown, rc=code, stdout=stdout, stderr=stderr)
        if encoding is None:
            return code, stdout, stderr
        return code, to_text(stdout, encoding, errors), to_text(stderr, encoding, errors)
