"""Timing, and tables of the results."""

import os
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

DESCHEDULER = (sys.executable, "-m", "descheduler")

# A child's peak memory starts from its parent's, so a tiny process does the launching.
_LAUNCHER = """
import os, sys, time
start = time.monotonic()
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(time.monotonic() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float = 0

    def cells(self):
        return seconds(self.wall), seconds(self.cpu), f"{self.mebibytes:,.0f} MiB"


def seconds(value):
    return f"{value:,.{3 if value < 0.1 else 2 if value < 10 else 1}f} s"


def median(runs, attempt, patience=60):
    """The median Cost of up to `runs` attempts, or as many as begin in `patience` seconds."""
    costs = [attempt()]
    while len(costs) < runs and sum(cost.wall for cost in costs) < patience:
        costs.append(attempt())
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def command_cost(runs, *command):
    def attempt():
        launch = [sys.executable, "-Sc", _LAUNCHER, *map(os.fspath, command)]
        done = subprocess.run(launch, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(launch[3:])} failed: {done.stderr[-1000:]}")
        return Cost(*map(float, done.stdout.split()))

    return median(runs, attempt)


def call_cost(runs, function):
    """The Cost of a call, and its result."""
    results = []

    def attempt():
        wall, cpu = time.perf_counter(), time.process_time()
        results[:] = [function()]
        return Cost(time.perf_counter() - wall, time.process_time() - cpu)

    return median(runs, attempt, patience=10), results[0]


def table(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
