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
