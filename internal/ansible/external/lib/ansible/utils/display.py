"""Messages from a plugin to the user."""

import sys
from typing import Any, Optional

from slipway_bridge import channel


class Display:
    @property
    def verbosity(self) -> int:
        return int(channel.settings["verbosity"])

    def display(self, msg: str, color: object = None, stderr: bool = False, screen_only: bool = False, log_only: bool = False, newline: bool = True) -> None:
        if not log_only:
            print(msg, end="\n" if newline and not msg.endswith("\n") else "", file=sys.stderr if stderr else sys.stdout, flush=True)

    def verbose(self, msg: str, host: Optional[str] = None, caplevel: int = 2) -> None:
        if self.verbosity > caplevel:
            self.display(msg if host is None else f"<{host}> {msg}")

    def v(self, msg: str, host: Optional[str] = None) -> None:
        self.verbose(msg, host, 0)

    def vv(self, msg: str, host: Optional[str] = None) -> None:
        self.verbose(msg, host, 1)

    def vvv(self, msg: str, host: Optional[str] = None) -> None:
        self.verbose(msg, host, 2)

    def vvvv(self, msg: str, host: Optional[str] = None) -> None:
        self.verbose(msg, host, 3)

    def vvvvv(self, msg: str, host: Optional[str] = None) -> None:
        self.verbose(msg, host, 4)

    def vvvvvv(self, msg: str, host: Optional[str] = None) -> None:
        self.verbose(msg, host, 5)

    def debug(self, msg: str, host: Optional[str] = None) -> None:
        """Shows nothing: Slipway has no ANSIBLE_DEBUG."""

    def warning(self, msg: str, formatted: bool = False) -> None:
        channel.send({"warning": str(msg)})

    def deprecated(self, msg: str, *details: Any, **named_details: Any) -> None:
        if channel.settings["deprecations"]:
            self.warning(msg)

    def error(self, msg: str, wrap_text: bool = True) -> None:
        self.display(f"[ERROR]: {msg}", stderr=True)
