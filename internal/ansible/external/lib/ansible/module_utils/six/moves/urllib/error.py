"""urllib.error under its name in six."""

from urllib.error import HTTPError, URLError

__all__ = ["HTTPError", "URLError"]
