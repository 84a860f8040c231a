# SPDX-License-Identifier: MIT
"""Named phases of a program, for "gpupmu record" and "gpupmu stat --per region"."""

import ctypes
import functools
import inspect
import logging
import os
import threading
from collections.abc import Callable
from typing import Any, Optional, TypeVar, cast

from ._library import Error, load

_Function = TypeVar("_Function", bound=Callable[..., Any])


@functools.cache
def _recorder() -> Optional[ctypes.CDLL]:
    """Returns the library if a recorder runs this program. No other program needs to have it."""
    if "GPUPMU_REGIONS" not in os.environ:
        return None
    try:
        # If a region let go of the interpreter's lock, it could wait milliseconds to get it back.
        return load(ctypes.PyDLL)
    except Error as error:
        # The variable also reaches containers and other machines, whose jobs must go on.
        logging.getLogger("gpupmu").warning("gpupmu: regions are not recorded: %s", error)
        return None


class _OpenRegions(threading.local):
    """The names of the calling thread's open regions, from the outermost."""

    def __init__(self) -> None:
        self.names: list[bytes] = []


_open = _OpenRegions()


@functools.cache
def _warn_of_overlap() -> None:
    logging.getLogger("gpupmu").warning(
        "gpupmu: regions did not end in the order of their nesting, so their figures may be too "
        "high: put regions around code with no yield or await"
    )


def _begin(library: ctypes.CDLL, name: bytes) -> None:
    _open.names.append(name)
    library.gpupmu_region_begin(name)


def _end(library: ctypes.CDLL, name: bytes) -> None:
    """Ends the region `name`. The library can end only the innermost region.

    After a yield or an await, other regions may be inside this region. Those end too, and begin
    again, so that each name keeps its own time.
    """
    names = _open.names
    if name not in names:
        # A generator has moved to another thread, and the region stays open in the first.
        _warn_of_overlap()
        return
    inner = []
    while (innermost := names.pop()) != name:
        inner.append(innermost)
        library.gpupmu_region_end()
    library.gpupmu_region_end()
    for other in reversed(inner):
        _begin(library, other)
    if inner:
        _warn_of_overlap()


class region:
    """Names a phase of the calling thread, in a `with` statement or as a decorator.

    Outside "gpupmu record" and "gpupmu stat --per region" it does nothing. Under those, it calls
    `wait` before it begins and before it ends, so that queued GPU work lands in the right region.
    """

    __slots__ = ("_name", "_wait")

    def __init__(self, name: str, wait: Optional[Callable[[], object]] = None) -> None:
        if not isinstance(name, str):
            raise TypeError(f'a region needs a name, as in region("step"), and not {name!r}')
        check_wait(wait)
        # A NUL would end the name in C, and a file's name may hold bytes that are not UTF-8.
        self._name = name.replace("\0", "\\x00").encode(errors="backslashreplace")
        self._wait = wait

    def __enter__(self) -> None:
        library = _recorder()
        if library is None:
            return
        if self._wait is not None and library.gpupmu_regions_recorded():
            self._wait()
        _begin(library, self._name)

    def __exit__(self, failure: Optional[type[BaseException]], *_: object) -> None:
        library = _recorder()
        if library is None:
            return
        try:
            # After a failure the GPU may never finish, and an error of wait() would hide the first.
            if self._wait is not None and failure is None and library.gpupmu_regions_recorded():
                self._wait()
        finally:
            _end(library, self._name)

    def __call__(self, function: _Function) -> _Function:
        if (
            inspect.isgeneratorfunction(function)
            or inspect.iscoroutinefunction(function)
            or inspect.isasyncgenfunction(function)
        ):
            raise TypeError(
                f"a call of {function!r} returns before its work is done: "
                "put the region inside it, around code with no yield or await"
            )

        @functools.wraps(function)
        def in_region(*args: object, **kwargs: object) -> object:
            with self:
                return function(*args, **kwargs)

        return cast(_Function, in_region)


def check_wait(wait: object) -> None:
    if wait is not None and not callable(wait):
        raise TypeError(f"wait must be a function, such as torch.cuda.synchronize, not {wait!r}")
