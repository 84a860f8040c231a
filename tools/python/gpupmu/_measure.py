# SPDX-License-Identifier: MIT
"""The energy, time and busy share of a block of code."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Optional, Union

from ._counters import Amounts, Context, OwnWork, WholeGpus
from ._figure import Figure
from ._region import check_wait

_Key = Union[int, str]
_Counters = Union[OwnWork, WholeGpus]


@dataclass(frozen=True)
class Gpu:
    """One GPU's part of a measurement. `index` is its number in "gpupmu list"."""

    index: int
    name: str
    bus_id: str
    energy: Figure
    power: Figure
    busy: Figure


class Measurement:
    """What measure() found. It has its attributes once the `with` block has ended."""

    seconds: float
    energy: Figure  # J, the sum of `gpus`
    power: Figure  # W, the same
    busy: Figure  # percent of the time, the mean of `gpus`
    gpus: tuple[Gpu, ...]
    backend: str  # "perf" or "direct"

    # A type checker would take this method to mean that any attribute exists.
    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            if name in Measurement.__annotations__:
                raise AttributeError(f"{name} is known only after the with block has ended")
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        if "seconds" not in vars(self):
            return "<a measurement that has not ended>"
        gpus = ", ".join(f"dev{gpu.index}" for gpu in self.gpus) or "no GPU"
        return f"{self.seconds:.3f} s on {gpus}: {self.energy}, busy {self.busy}"


def _keys(gpus: Union[_Key, Iterable[_Key], None]) -> list[str]:
    if gpus is None:
        return []
    if isinstance(gpus, (int, str)):
        gpus = str(gpus).split(",")
    keys = [str(key).strip() for key in gpus]
    if not keys:
        raise ValueError("gpus names no GPU: leave it out to measure them all")
    return keys


def _figures(amounts: Amounts, seconds: float) -> tuple[Figure, Figure, Figure]:
    """Returns the energy, the power and the busy share.

    The library's own rates run between two steps of a sensor, and so are not those of the block.
    """
    energy, busy, busy_gpus = amounts
    percent = 100 / (seconds * 1e9 * max(busy_gpus, 1))
    # The steps at the ends can add more than the block had room for. min() keeps a first NaN.
    share = min(busy.value * percent, 100.0)
    return (
        energy,
        Figure(energy.value / seconds, energy.bound / seconds, "W", energy.marks),
        Figure(share, min(busy.bound * percent, max(share, 100 - share)), "%", busy.marks),
    )


def _finish(result: Measurement, context: Context, counters: _Counters, seconds: float) -> None:
    library = context.library
    result.gpus = tuple(
        Gpu(
            number,
            library.gpupmu_gpu_name(context.gpus[number]).decode(errors="replace"),
            library.gpupmu_gpu_bus_id(context.gpus[number]).decode(errors="replace"),
            *_figures(counters.amounts(1 << number), seconds),
        )
        for number in counters.stop()
    )
    result.energy, result.power, result.busy = _figures(counters.amounts(context.mask), seconds)
    result.backend = library.gpupmu_backend(context.handle).decode()
    result.seconds = seconds


@contextmanager
def measure(
    wait: Optional[Callable[[], object]] = None,
    *,
    gpus: Union[_Key, Iterable[_Key], None] = None,
    whole: bool = False,
    direct: bool = False,
    sysfs: Union[str, "os.PathLike[str]", None] = None,
) -> Iterator[Measurement]:
    """Measures the GPU work that this process and its descendants do in a `with` block.

    wait:   is called at each end, to wait for queued work; such as torch.cuda.synchronize.
    gpus:   only these GPUs, by number, vendor's index, bus id or UUID.
    whole:  count all that the GPUs do, whoever caused it.
    direct: read the GPUs' drivers from this process, even if the module is loaded.
    sysfs:  read this tree or capture in place of /sys, directly.
    """
    check_wait(wait)
    keys = _keys(gpus)
    result = Measurement()
    pid = os.getpid()
    with ExitStack() as opened:
        context = Context(opened)
        if direct or sysfs is not None:
            tree = None if sysfs is None else os.fsencode(sysfs)
            context.check(context.library.gpupmu_use_direct(context.handle, tree))
        context.scan(keys)
        if wait is not None:
            wait()
        counters: _Counters = WholeGpus(context, opened) if whole else OwnWork(context, opened)
        began = time.monotonic()
        try:
            yield result
            if wait is not None and os.getpid() == pid:
                wait()
        finally:
            if os.getpid() == pid:
                # A coarse clock may not have moved.
                _finish(result, context, counters, max(time.monotonic() - began, 1e-9))
            else:
                # The counters are the parent's, whose reader may have been in a call at the fork.
                opened.pop_all()
