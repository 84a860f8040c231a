# SPDX-License-Identifier: GPL-2.0-only
"""The Python half of python_test.sh, which runs one case in the directory of its made-up GPUs."""

import asyncio
import ctypes
import errno
import json
import math
import os
import pickle
import re
import subprocess
import sys
import threading
import time
import unittest
from pathlib import Path
from unittest import mock

import gpupmu
from gpupmu import Figure, Mark, _counters, _library, _measure

TOP = Path(__file__).parents[3]
ODD_NAME = '=1+1 "a"\nb é'

check = unittest.TestCase()


def wait_for_steps(count):
    """Returns once the firmware has refreshed its first GPU that many times."""
    table = Path("sys/class/drm/card0/device/gpu_metrics")
    for _ in range(count):
        before = table.read_bytes()
        while table.read_bytes() == before:
            time.sleep(0.02)


def has_load(energy, busy, seconds, watts, percent):
    """Busy time and energy come from one table, so their ratio holds on a machine that stalls."""
    expected = min(energy / watts / seconds * percent, 100)
    check.assertAlmostEqual(busy.value, expected, delta=busy.bound + 1, msg=busy)


def ctype_of(declaration):
    if "**" in declaration:
        return ctypes.POINTER(ctypes.c_void_p)
    if "*" in declaration:
        return ctypes.c_char_p if "char" in declaration else ctypes.c_void_p
    return {
        "void": None,
        "bool": ctypes.c_bool,
        "int": ctypes.c_int,
        "enum": ctypes.c_int,
        "unsigned": ctypes.c_uint,
        "size_t": ctypes.c_size_t,
        "uint64_t": ctypes.c_uint64,
        "double": ctypes.c_double,
        "struct": _library.RawFigure,
    }[declaration.split()[0]]


def the_package_agrees_with_the_header_and_the_release():
    header = (TOP / "tools/lib/include/gpupmu.h").read_text()
    for name, prototype in _library.PROTOTYPES.items():
        result, arguments = re.search(rf"^(\w.*)\b{name}\(([^)]*)\);", header, re.M).groups()
        declared = [result] + ([] if arguments == "void" else arguments.split(","))
        check.assertEqual(prototype, tuple(map(ctype_of, declared)), name)

    fields = re.search(r"struct gpupmu_figure {([^}]*);", header)[1].split(";")
    check.assertEqual(
        _library.RawFigure._fields_, tuple((f.split()[-1], ctype_of(f)) for f in fields)
    )
    marks = re.findall(r"#define GPUPMU_MARK_(\w+)\s+(\w+)", header)
    check.assertEqual({m.name: m.value for m in Mark}, {k: int(v, 0) for k, v in marks})
    values = re.findall(r"GPUPMU_(\w+),", header.split("enum gpupmu_job_value {")[1])
    check.assertEqual(values[_library.JOB_BUSY], "JOB_BUSY")
    check.assertEqual(values[_library.JOB_ENERGY], "JOB_ENERGY")

    release = (TOP / "VERSION").read_text().strip()
    check.assertIn(f'\nversion = "{release}"\n', (TOP / "tools/python/pyproject.toml").read_text())


def a_figure_shows_its_bound_and_its_marks():
    figure = Figure(12.345, 2.5, "J", Mark.SHORT | Mark.SHARED)
    check.assertEqual(str(figure), "12.3 +- 2.5 J [short, shared]")
    check.assertEqual(f"{Figure(1, 0, 'W', Mark(0)):.2f}", "1.00 +- 0.00 W")
    check.assertEqual(str(Figure(math.nan, math.inf, "J", Mark.NOT_COUNTED)), "- [not_counted]")
    check.assertEqual(float(figure), 12.345)

    # A block of 10 ms, on a sensor whose steps have 100 ms.
    amounts = _counters.Amounts(figure, Figure(2e6, 1e8, "ns", Mark.SHORT), 1)
    check.assertEqual(str(_measure._figures(amounts, 0.01)[2]), "20.0 +- 80.0 % [short]")


def a_process_gets_its_own_gpu_and_not_its_neighbours():
    """A GPU draws 100 W when idle, and 600 W under a full load."""
    command = ["use_gpu", "-w", "100", "1024", "0.3", "nvml/gpus/0000:2a:00.0"]
    worked = []
    # The work is queued in the block, and is done only by the wait at its end.
    queue = []

    def wait():
        while queue:
            worked.append(float(subprocess.check_output(queue.pop())))

    began = time.monotonic()
    with gpupmu.measure(wait, sysfs="sys") as m:
        queue.append(command)
    longest = time.monotonic() - began

    check.assertEqual(m.backend, "direct")
    check.assertEqual([(gpu.index, gpu.bus_id) for gpu in m.gpus], [(1, "0000:2a:00.0")])
    check.assertTrue(worked[0] <= m.seconds <= longest)
    check.assertFalse(m.energy.marks & (Mark.SHARED | Mark.NOT_COUNTED), m)
    check.assertGreaterEqual(m.energy.value + m.energy.bound, 600 * worked[0], m)
    check.assertLessEqual(m.energy.value, 500 * worked[0] + 100 * (longest + 0.2), m)
    check.assertGreaterEqual(m.busy.value + m.busy.bound, 100 * worked[0] / longest, m)
    check.assertEqual(m.energy.value, m.gpus[0].energy.value)
    check.assertEqual(m.busy.value, m.gpus[0].busy.value)
    check.assertEqual(repr(pickle.loads(pickle.dumps(m))), repr(m))


def whole_gpus_add_up_and_a_missing_event_is_marked():
    with gpupmu.measure(whole=True, sysfs="sys") as everything:
        with gpupmu.measure(gpus="dev1, 10:00.0,1", whole=True, sysfs=Path("sys")) as m:
            wait_for_steps(5)

    check.assertEqual([gpu.index for gpu in m.gpus], [0, 1])
    for figures, watts, busy in (m.gpus[0], 200, 20), (m.gpus[1], 400, 60), (m, 600, 40):
        has_load(figures.energy.value, figures.busy, m.seconds, watts, busy)
        check.assertEqual(figures.power.value, figures.energy.value / m.seconds)
    check.assertEqual((m.energy.unit, m.power.unit, m.busy.unit), ("J", "W", "%"))
    check.assertGreaterEqual(m.energy.value, 600 * 0.3)
    check.assertAlmostEqual(m.energy.value, sum(gpu.energy.value for gpu in m.gpus), delta=60)

    # The third GPU has no busy time.
    check.assertTrue(math.isnan(everything.gpus[2].busy.value))
    check.assertIn(Mark.NOT_COUNTED, everything.gpus[2].busy.marks)
    joules = sum(gpu.energy.value for gpu in everything.gpus[:2])
    has_load(joules, everything.busy, everything.seconds, 600, 40)
    check.assertIn(Mark.GAP, everything.busy.marks)


def a_long_block_is_read_meanwhile_and_leaves_nothing_open():
    library = _library.load()
    real_read = library.gpupmu_tracker_read
    reads = threading.Semaphore(0)

    def read(tracker):
        reads.release()
        return real_read(tracker)

    _counters.READ_SECONDS = 0.01
    library.gpupmu_tracker_read = read
    library.gpupmu_tracker_close = mock.Mock(wraps=library.gpupmu_tracker_close)
    library.gpupmu_free = mock.Mock(wraps=library.gpupmu_free)
    with gpupmu.measure(sysfs="sys") as m:
        for _ in range(3):
            reads.acquire()
        with check.assertRaisesRegex(AttributeError, "only after the with block"):
            print(m.energy)

    check.assertEqual(m.gpus, ())
    check.assertIn("on no GPU", repr(m))
    check.assertEqual(threading.active_count(), 1)
    library.gpupmu_tracker_close.assert_called_once()
    library.gpupmu_free.assert_called_once()

    def fail(tracker):
        reads.release()
        return -errno.ENOMEM

    reads = threading.Semaphore(0)
    library.gpupmu_tracker_read = fail
    with check.assertRaises(gpupmu.Error) as caught, gpupmu.measure(sysfs="sys"):
        reads.acquire()
    check.assertEqual(caught.exception.errno, errno.ENOMEM)
    check.assertEqual(library.gpupmu_free.call_count, 2)


def a_failed_block_or_a_fork_keeps_the_measurement():
    wait = mock.Mock()
    with check.assertRaises(KeyboardInterrupt), gpupmu.measure(wait, whole=True, sysfs="sys") as m:
        wait_for_steps(3)
        raise KeyboardInterrupt
    wait.assert_called_once()
    check.assertGreater(m.energy.value, 0)

    with gpupmu.measure(wait, sysfs="sys") as m:
        child = os.fork()
        if child:
            check.assertEqual(os.waitpid(child, 0)[1], 0)
    check.assertEqual(hasattr(m, "energy"), child != 0)
    check.assertEqual(wait.call_count, 3 if child else 2)


def refused(number, pattern, **options):
    with check.assertRaisesRegex(gpupmu.Error, pattern) as caught, gpupmu.measure(**options):
        check.fail("the block ran")
    check.assertEqual(caught.exception.errno, number)


def errors_have_the_text_of_the_library():
    Path("empty").mkdir()
    refused(errno.ENODEV, "empty", sysfs="empty")
    refused(errno.ENODEV, "nvidia7", sysfs="sys", gpus=["nvidia7"])
    refused(errno.EOPNOTSUPP, r"who uses.*measure\(whole=True\)", sysfs="sys")
    with check.assertRaisesRegex(ValueError, "names no GPU"), gpupmu.measure(gpus=[]):
        pass
    with check.assertRaisesRegex(TypeError, "must be a function"), gpupmu.measure(0):
        pass


def a_missing_library_is_named():
    refused(errno.ELIBACC, "^/nowhere/.*set GPUPMU_LIBRARY")
    with check.assertLogs("gpupmu") as logs, gpupmu.region("outer"), gpupmu.region("inner"):
        pass
    check.assertEqual(1, len(logs.output))
    check.assertIn("regions are not recorded: /nowhere/", logs.output[0])


def a_region_does_nothing_when_it_is_not_recorded():
    wait = mock.Mock()

    @gpupmu.region("add", wait)
    def add(a, b):
        """Adds."""
        return a + b

    with gpupmu.region("outer", wait):
        check.assertEqual(add(1, b=2), 3)
    wait.assert_not_called()
    check.assertEqual((add.__name__, add.__doc__), ("add", "Adds."))

    def generator():
        yield

    async def coroutine():
        pass

    for function in generator, coroutine:
        check.assertRaisesRegex(TypeError, "returns before", gpupmu.region("a"), function)
    check.assertRaisesRegex(TypeError, "needs a name", gpupmu.region, add)


def regions_reach_the_trace():
    def wait():
        with gpupmu.region("wait"):
            pass

    fail_at_the_end = mock.Mock(side_effect=[None, ZeroDivisionError])

    @gpupmu.region("again")
    def recurse(depth):
        if depth:
            recurse(depth - 1)

    with gpupmu.region("step", wait):
        recurse(1)
        thread = threading.Thread(target=recurse, args=[0])
        thread.start()
        thread.join()
    with check.assertRaises(KeyError), gpupmu.region("raises", wait):
        raise KeyError
    with check.assertRaises(ZeroDivisionError), gpupmu.region("waits", fail_at_the_end):
        pass
    with gpupmu.region(ODD_NAME), gpupmu.region("a\0b\udcff"):
        pass

    with check.assertLogs("gpupmu") as logs:
        asyncio.run(overlap())
    check.assertEqual(1, len(logs.output))
    check.assertIn("no yield or await", logs.output[0])


async def overlap():
    """The region "first" ends while "second" and "third", which began inside it, go on."""

    async def task(name, turns):
        with gpupmu.region(name):
            for _ in range(turns):
                await asyncio.sleep(0)

    await asyncio.gather(task("first", 1), task("second", 3), task("third", 2))


def the_trace_has_those_regions():
    threads = {}
    for event in json.loads(Path("run.json").read_text(encoding="utf-8"))["traceEvents"]:
        if event["ph"] in "BE":
            text = f"{event['name']}(" if event["ph"] == "B" else ")"
            threads[event["tid"]] = threads.get(event["tid"], "") + text
    check.assertEqual(
        sorted(threads.values()),
        [
            "again()",
            "wait()step(again(again())wait())wait()raises()waits()"
            + ODD_NAME
            + r"(a\x00b\udcff())"
            + "first(second(third()))second(third())",
        ],
    )


globals()[sys.argv[1]]()
