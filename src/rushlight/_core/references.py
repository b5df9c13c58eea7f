"""What `sys.getrefcount` says of an object that nothing else holds, which depends on the Python."""

import sys


def _of_a_local() -> int:
    only = object()
    return sys.getrefcount(only)


# From Python 3.14, passing a local variable no longer adds a reference.
ONLY_IN_A_LOCAL = _of_a_local()
