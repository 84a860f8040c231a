# SPDX-License-Identifier: GPL-2.0-only
"""Usage: judge_report.py DIR PHASE_MS [share]

Holds the report of DIR/run.json, a run of programs/train, against DIR/history0, in which the
firmware noted what the GPU really did. A slow machine changes the run, but not these rules.

With "share", it asks only whether load_batch has 85% of the idle time. A run in which the machine
stalled cannot show that: it prints the reason, and exits with 4.
"""

import functools
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

folder, phase = Path(sys.argv[1]), int(sys.argv[2]) / 1000
trace = folder / "run.json"
events = json.loads(trace.read_text())["traceEvents"]
history = [
    [float(word) for word in line.split()]
    for line in (folder / "history0").read_text().splitlines()
]


@functools.cache
def report(*options):
    return subprocess.check_output(["gpupmu", "report", *options, trace], text=True)


def idle_seconds(frames, name=None):
    lines = (line.rsplit(" ", 1) for line in report("-f", "folded", "-b", frames).splitlines())
    return sum(int(us) for stack, us in lines if not name or name in stack.split(";")) / 1e6


def truth(spans):
    """The seconds for which the GPU was idle during the spans, and the Joules that it drew."""
    idle = joules = 0
    for (since, watts, busy), (until, *_) in zip(history, [*history[1:], [math.inf]]):
        both = sum(max(min(until / 1e9, end) - max(since / 1e9, start), 0) for start, end in spans)
        idle += both * (1 - busy / 100)
        joules += both * watts
    return idle, joules


def calls_of(name):
    edges = [event for event in events if event.get("cat") == "region"]
    return [
        (begin["ts"] / 1e6, end["ts"] / 1e6)
        for begin, end in zip(edges[::2], edges[1::2])
        if begin["name"] == name
    ]


def check_region(name):
    calls = calls_of(name)
    idle, joules = truth(calls)
    row = re.search(rf"^ *(\d+) .*% +([\d.]+) J +([\d.]+) J .*{name}$", table, re.MULTILINE)
    print(f"{name}: really {idle:.3f} s idle and {joules:.1f} J")
    assert int(row[1]) == len(calls) > 0
    # The last digit is rounded.
    assert abs(float(row[2]) - joules) <= float(row[3]) + 0.05
    assert idle_seconds("region", name) <= idle + 0.005


def check_blame(frames, name):
    """A call loses at most the steps at its ends."""
    calls = calls_of("load_batch")
    assert idle_seconds(frames, name) >= truth(calls)[0] - 2 * longest * len(calls)


def check_share(frames, name):
    changes = [since / 1e9 for since, *_ in history]
    edges = [edge for call in calls_of("load_batch") for edge in call]
    lag = max(min(abs(change - edge) for change in changes) for edge in edges)
    share = idle_seconds(frames, name) / idle_seconds(frames)
    if share < 0.85 and (longest >= 0.135 or lag >= 0.03):
        print(f"the machine stalled: a step took {longest:.3f} s, and the load lagged {lag:.3f} s")
        sys.exit(4)
    assert share >= 0.85, f"{name} has {share:.1%} by {frames}\n{report()}"


busy = next(e["args"]["track"] for e in events if e.get("args", {}).get("role") == "busy")
longest = max(e["length"] + 2 * e["doubt"] for e in events if e.get("track") == busy) / 1e6
places = [("region", "load_batch")]
if any(event.get("cat") == "stack" for event in events):
    # Only a privileged perf sees where a thread blocks.
    places.append(("stack", "load_batch" if os.geteuid() == 0 else "[blocked]"))

if sys.argv[3:] == ["share"]:
    for place in places:
        check_share(*place)
    sys.exit()

table = report()
print(table)
assert re.search(r"^The resolution is (9\d|10\d)(\.\d+)? ms", table, re.MULTILINE)
check_region("load_batch")
check_region("train_step")

if phase < 0.1:
    # A stall of the program or of the firmware makes a long phase, which may rightly be blamed.
    lengths = [end - start for start, end in calls_of("load_batch") + calls_of("train_step")]
    stalls = [length for length in lengths if length > 1.5 * phase]
    lengths = [(after[0] - before[0]) / 1e9 for before, after in zip(history[1:], history[2:])]
    stalls += [length for length in lengths if length > 2.5 * phase]
    for name in "load_batch", "train_step":
        assert idle_seconds("region", name) <= sum(length + 0.1 for length in stalls)
else:
    for place in places:
        check_blame(*place)
