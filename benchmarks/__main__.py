"""Runs benchmark suites and prints Markdown tables. docs/performance.md describes them."""

import argparse
import compileall
import os
import platform
import random
import sys
import traceback
from pathlib import Path

import descheduler
from benchmarks import clusters, commands, differential, live, moves, outcomes, planning, soak

SUITES = {
    "live": live.run,
    "outcomes": outcomes.run,
    "planning": planning.strategies,
    "optimiser": planning.optimiser,
    "awkward": planning.awkward,
    "commands": commands.run,
    "moves": moves.run,
    "differential": lambda options: differential.main(options.seed),
    "soak": lambda options: soak.main(["--minutes", str(options.minutes)]),
}
USUAL = ("live", "outcomes", "planning", "optimiser", "awkward", "commands")


def sizes(text):
    counts = [int(part) for part in text.split(",")]
    if any(count < 40 or count % len(clusters.ZONES) for count in counts):
        raise argparse.ArgumentTypeError("each size must be a multiple of 4, and at least 40")
    return counts


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", default=USUAL, help=f"of {', '.join(SUITES)}; default: the first six")
    add("--upstream", type=Path, help="an upstream binary to measure beside ours")
    add("--nodes", type=sizes, help="sizes such as 100,5000; each suite has its default")
    add("--variant", choices=clusters.VARIANTS, default="plain", help="the kind of cluster")
    add("--only", default="", help="only the strategies or scenarios whose name contains this")
    add("--scaled", action="store_true", help="let the moves to plan grow with the cluster")
    add("--runs", type=int, default=3, help="a figure is the median of up to this many")
    add("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    add("--minutes", type=float, default=30, help="the length of the soak")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")
    if options.upstream and not os.access(options.upstream, os.X_OK):
        parser.error(f"{options.upstream} is not a program")

    compileall.compile_dir(Path(descheduler.__file__).parent, quiet=1)  # as installing a wheel does
    print(f"Seed {options.seed}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = False
    for name in options.suites:
        try:
            failed |= bool(SUITES[name](options))
        except Exception:  # the other suites' figures are still worth having
            traceback.print_exc()
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
