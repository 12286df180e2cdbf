"""The share of stacks that reach their root, for sfprof and three modes of perf."""

import argparse
import functools
import re

import measure
import profilers
import workloads
from profilers import PERF_MODES, Stacks

# Where threads begin. libc has no frame pointers, so perf -g can never get past the first
# function of libc that calls the program: those count too.
ROOT = re.compile(
    r"_start|_dl_start_user|__libc_start_(call_)?main\w*|(__GI_)?_*clone3?|start_thread"
    r"|runtime\.(goexit|mstart|rt0_go|mcall|morestack|clone)"
)
# What the loader's entry code calls. That code is a bare label, which a profiler may not name.
LOADER = ("_dl_start", "_dl_init")
# A task has no user stack while it is born, replaced or torn down. sfprof's labels for that are
# ignored: the kernel's frames must show it.
LABELS = ("[exec]", "[exiting]")
NO_USER_STACK = re.compile(r"(do_exit|ret_from_fork\w*|do_execveat_common\S*|bprm_execve)_\[k\]")
UNNAMED = re.compile(r"\[unknown\]|\[.*\+0x[0-9a-f]+\]")
TARGETS = {"go": 99.0, "node": 99.0, "openssl": 99.0, "shell": 99.0}
DEFAULT_TARGET = 99.8


def is_root(name: str) -> bool:
    return bool(ROOT.fullmatch(name.partition("@")[0].removesuffix(".abi0")))


def is_complete(frames: tuple[str, ...]) -> bool:
    """By names alone, and alike for both profilers. A stripped _start has none."""
    user = [frame for frame in frames if not frame.endswith("_[k]") and frame not in LABELS]
    if not user:
        return any(NO_USER_STACK.fullmatch(frame) for frame in frames)
    if len(user) > 1 and UNNAMED.fullmatch(user[0]):
        return user[1] in LOADER or is_root(user[1])
    return is_root(user[0])


def percent_complete(stacks: Stacks) -> float:
    if not stacks:
        raise measure.CannotMeasure("the profile has no samples")
    return 100 * sum(n for frames, n in stacks.items() if is_complete(frames)) / stacks.total()


def print_incomplete(stacks: Stacks) -> None:
    incomplete = [(n, frames) for frames, n in stacks.items() if not is_complete(frames)]
    for count, frames in sorted(incomplete, reverse=True)[:10]:
        print(f"    {count} {';'.join(frames)[:300]}")


def measure_workload(arguments: argparse.Namespace, name: str) -> None:
    with workloads.workload(name, arguments.seconds) as job:
        ours = profilers.sfprof_stacks(job)
        peers = [
            "-" if arguments.no_perf else f"{percent_complete(profilers.perf_stacks(job, m)):.1f}%"
            for m in PERF_MODES
        ]
    share, target = percent_complete(ours), TARGETS.get(name, DEFAULT_TARGET)
    depth = sum(len(frames) * n for frames, n in ours.items()) / ours.total()
    size = [f"{ours.total():,}", f"{depth:.0f}"]
    met = measure.verdict(share >= target)
    measure.print_row(name, *size, f"{share:.2f}%", *peers, f"{target:g}%", met)
    if arguments.explain:
        print_incomplete(ours)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"default: {' '.join(workloads.NAMES)}")
    parser.add_argument("--seconds", type=float, default=2.5, help="length of each job")
    parser.add_argument("--no-perf", action="store_true", help="measure sfprof alone")
    parser.add_argument("--explain", action="store_true", help="list sfprof's incomplete stacks")
    arguments = measure.parse_arguments(parser)
    names = measure.choose(parser, arguments.workloads, workloads.NAMES)
    measure.print_machine()
    peers = [f"perf `{mode}`" for mode in PERF_MODES]
    columns = ["Program", "Samples", "Mean depth", "sfprof", *peers, "Target", "Verdict"]
    measure.start_table("Complete stacks at 999 Hz", *columns)
    measure.measure_each(names, functools.partial(measure_workload, arguments))


if __name__ == "__main__":
    main()
