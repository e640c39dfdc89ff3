"""A `cached_property` that takes no lock, as in Python 3.12 and later, for properties that several threads read.

In Python 3.11, the standard `cached_property` has one lock for all the instances of a class. With that lock, one slow
server would keep every other source waiting.
"""

import functools
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    def cached_property(function: Callable[[Any], Any]) -> functools.cached_property:
        unlocked = functools.cached_property(function)
        unlocked.lock = nullcontext()
        return unlocked
