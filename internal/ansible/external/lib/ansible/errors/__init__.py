"""The exceptions that plugins raise."""

from typing import Any, Optional


class AnsibleError(Exception):
    def __init__(
        self,
        message: Any = "",
        obj: object = None,
        show_content: bool = True,
        suppress_extended_error: bool = False,
        orig_exc: Optional[BaseException] = None,
        help_text: Optional[str] = None,
    ) -> None:
        self.message = f"{message}. {orig_exc}" if orig_exc else str(message)
        self.obj, self.orig_exc = obj, orig_exc
        super().__init__(self.message)


class AnsibleAssertionError(AnsibleError, AssertionError):
    pass


class AnsibleOptionsError(AnsibleError):
    pass


class AnsibleParserError(AnsibleError):
    pass


class AnsibleRuntimeError(AnsibleError):
    pass


class AnsiblePluginError(AnsibleError):
    pass


class AnsibleTemplateError(AnsibleRuntimeError):
    pass


class AnsibleFilterError(AnsibleTemplateError):
    pass


class AnsibleFilterTypeError(AnsibleTemplateError, TypeError):
    pass


class AnsibleLookupError(AnsibleTemplateError):
    pass


class AnsibleUndefinedVariable(AnsibleTemplateError):
    pass


class AnsibleConnectionFailure(AnsibleRuntimeError):
    pass


class AnsibleAction(AnsibleRuntimeError):
    """Ends an action with a result."""

    _verdict = ""

    def __init__(self, message: Any = "", *args: Any, result: Any = None, **kwargs: Any) -> None:
        super().__init__(message, *args, **kwargs)
        self.result = dict(result or {})
        if self._verdict:
            self.result.update({self._verdict: True, "msg": self.message})


class AnsibleActionFail(AnsibleAction):
    _verdict = "failed"


class AnsibleActionSkip(AnsibleAction):
    _verdict = "skipped"
