"""What salt.exceptions offers where Salt is not installed."""

from typing import Any


class SaltException(Exception):
    def __init__(self, message: Any = "", info: Any = None) -> None:
        super().__init__(message)
        self.message = self.strerror = str(message)
        self.info = info


class CommandExecutionError(SaltException):
    pass


class CommandNotFoundError(SaltException):
    pass


class MinionError(SaltException):
    pass


class SaltRenderError(SaltException):
    pass


class SaltInvocationError(SaltException, TypeError):
    pass
