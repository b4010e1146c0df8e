"""The parts of urllib."""

from ansible.module_utils.six.moves.urllib import error, parse

__all__ = ["error", "parse"]
