"""Runs the daemon among short processes, and tells whether memory and descriptors level off."""

import argparse
import os
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import measure
import profilers
from measure import SFPROF, SOURCES, print_row, scratch, start_table, verdict
from workloads import PYTHON, program

RATE = 100  # processes a second
FULL_SECONDS, FULL_PROCESSES = 600, 50_000
MEMORY_LIMIT_MIB = 100
TABLE_ROWS = 20


@dataclass
class Reading:
    seconds: float
    processes: int
    binaries: int
    resident_mib: float
    peak_mib: float
    descriptors: int
    cpu_s: float


def take_reading(pid: int, start: float) -> Reading:
    processes, binaries = map(int, scratch("churn/progress").read_text().split())
    sizes = dict(re.findall(r"(Vm\w+):\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))
    resident, peak = (int(sizes[name]) / 1024 for name in ("VmRSS", "VmHWM"))
    descriptors = len(os.listdir(f"/proc/{pid}/fd"))
    elapsed = time.monotonic() - start
    cpu_s = measure.own_cpu_s(pid)
    return Reading(elapsed, processes, binaries, resident, peak, descriptors, cpu_s)


def print_stretch(stretch: list[Reading]) -> None:
    last = stretch[-1]
    resident = max(reading.resident_mib for reading in stretch)
    descriptors = max(reading.descriptors for reading in stretch)
    counts = [f"{last.seconds:.0f} s", f"{last.processes:,}", f"{last.binaries:,}"]
    print_row(*counts, f"{resident:.1f} MiB", descriptors, f"{last.cpu_s:.2f} s")


def watch(pid: int, seconds: float) -> list[Reading]:
    """On a slow machine it goes on, for up to twice as long, until enough processes have run."""
    columns = ["Time", "Processes", "Binaries", "Most resident", "Most descriptors", "CPU used"]
    start_table("The daemon among short processes", *columns)
    measure.wait_until(scratch("churn/progress").exists, "the first process")
    start, wanted = time.monotonic(), seconds * FULL_PROCESSES / FULL_SECONDS
    readings = [take_reading(pid, start)]
    while readings[-1].seconds < (seconds if readings[-1].processes >= wanted else 2 * seconds):
        for _ in range(30):
            time.sleep(seconds / TABLE_ROWS / 30)
            readings.append(take_reading(pid, start))
        print_stretch(readings[-30:])
    return readings


def levels_off(
    name: str, readings: list[Reading], value: Callable[[Reading], float], slack: float
) -> bool:
    """The most in the last third of the run may pass that in the middle third only by noise."""
    third = len(readings) // 3
    middle, last = max(map(value, readings[third:-third])), max(map(value, readings[-third:]))
    limit = middle * 1.02 + slack
    figures = f"{measure.number(middle)}, then {measure.number(last)}"
    print_row(f"{name}: middle and last third", figures, f"{limit:.1f}", verdict(last <= limit))
    return last <= limit


def judge(readings: list[Reading], folded: str) -> bool:
    start_table("Does it stay flat?", "Measure", "Found", "Limit", "Verdict")
    last = readings[-1]
    peak_mib = max(max(r.peak_mib, r.resident_mib) for r in readings)
    small = peak_mib < MEMORY_LIMIT_MIB
    print_row("Peak resident MiB", f"{peak_mib:.1f}", MEMORY_LIMIT_MIB, verdict(small))
    flat_memory = levels_off("Resident MiB", readings, lambda r: r.resident_mib, 0.5)
    flat_descriptors = levels_off("Descriptors", readings, lambda r: r.descriptors, 16)
    # A daemon that had stopped looking would be flat too.
    named = len(set(re.findall(r";brief_\d{8}", folded)))
    awake = named >= 0.9 * last.binaries
    found = f"{named:,} of {last.binaries:,}"
    print_row("Binaries whose function was named", found, "at least 90%", verdict(awake))
    if last.seconds < FULL_SECONDS or last.processes < FULL_PROCESSES:
        print(f"\nA short run: the full one is {FULL_SECONDS} s and {FULL_PROCESSES:,} processes.")
    return small and flat_memory and flat_descriptors and awake


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=FULL_SECONDS)
    parser.add_argument("--interval", default="10s", help="the daemon's")
    arguments = measure.parse_arguments(parser)
    measure.print_machine()
    scratch("churn").mkdir()
    churn = [PYTHON, SOURCES / "churn.py", program("brief.c"), scratch("churn"), RATE]
    options = ["--interval", arguments.interval, "--keep", 1_000_000]
    try:
        with profilers.daemon(scratch("profiles"), [churn], options) as pid:
            readings = watch(pid, arguments.seconds)
        report = measure.run([SFPROF, "report", "-f", "folded", scratch("profiles")], capture=True)
    except measure.CannotMeasure as cause:
        sys.exit(f"Not measured: {cause}")
    sys.exit(0 if judge(readings, report.stdout) else 1)


if __name__ == "__main__":
    main()
