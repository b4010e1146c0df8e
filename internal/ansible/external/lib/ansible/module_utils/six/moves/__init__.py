"""What Python 3 renamed."""

import builtins
import configparser
from builtins import filter, input, map, range, zip
from builtins import range as xrange
from functools import reduce
from io import StringIO
from io import StringIO as cStringIO
from itertools import zip_longest
from shlex import quote as shlex_quote

__all__ = ["StringIO", "builtins", "cStringIO", "configparser", "filter", "input", "map", "range", "reduce", "shlex_quote", "xrange", "zip", "zip_longest"]
