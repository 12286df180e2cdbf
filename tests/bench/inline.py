"""How long a 5 s profile of a large C++ program takes to write with inlined frames.

The program is one heavily inlined unit, compiled once and linked in many times with its symbols
made local, so that each copy has code and DWARF of its own. It calls them all in turn.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

UNITS = 100
PEER_LIMIT_S = 120
MAIN = """
#include <stdio.h>
#include <time.h>
%s
static size_t (*const units[])(unsigned) = { %s };
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}
int main(int argc, char **argv)
{
    for (unsigned i = 0; clock() < 5 * CLOCKS_PER_SEC; i++)
        units[i %% (sizeof(units) / sizeof(*units))](i);
    fprintf(fopen(argv[1], "w"), "%%f", now());
}
"""


def run(*command: object) -> None:
    subprocess.run([str(word) for word in command], check=True)


def build(program: Path) -> None:
    folder = program.parent
    names = [f"unit{i}" for i in range(UNITS)]
    source = Path(__file__).with_name("inline_unit.cc")
    run("g++", "-O2", "-g", "-fno-gnu-unique", "-c", "-o", folder / "unit.o", source)
    copies = [folder / f"{name}.o" for name in names]
    for name, copy in zip(names, copies):
        rename = ["--redefine-sym", f"unit={name}", "--keep-global-symbol", name]
        run("objcopy", "--remove-section", ".group", *rename, folder / "unit.o", copy)
    declarations = "".join(f"size_t {name}(unsigned);" for name in names)
    (folder / "main.c").write_text(MAIN % (declarations, ", ".join(names)))
    run("gcc", "-O2", "-g", "-o", program, folder / "main.c", *copies, "-lstdc++")
    for copy in copies:
        copy.unlink()


def time_sfprof(sfprof: str, program: Path, options: list[str]) -> None:
    """Counts from the program's last act to sfprof's exit."""
    ended, folded = program.with_name("ended"), program.with_name("folded")
    command = [sfprof, "record", "-q", *options, "-o", str(folded), "--", str(program), str(ended)]
    _, status, usage = os.wait4(os.posix_spawn(sfprof, command, os.environ), 0)
    seconds = time.monotonic() - float(ended.read_text())
    inlined = folded.read_text().count("_[i]")
    assert status == 0 and (inlined > 0) == ("--inline" in options)
    label = " ".join(["sfprof", *options])
    print(f"{label:26} {seconds:8.2f} {usage.ru_maxrss / 1024:9.0f} {inlined:15,}")


def time_perf(program: Path) -> None:
    data = program.with_name("perf.data")
    options = ["-q", "-N", "-F", "999", "--call-graph", "dwarf", "-o", data]
    run("perf", "record", *options, program, program.with_name("ended"))
    start = time.monotonic()
    script = ["timeout", str(PEER_LIMIT_S), "perf", "script", "--inline", "-i", str(data)]
    status = subprocess.run(script, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
    note = {0: "", 124: " (stopped unfinished)"}.get(status, " (failed)")
    print(f"{'perf script --inline':26} {time.monotonic() - start:8.2f}{note}")
    data.unlink()


def main(sfprof: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "large"
    if not program.exists():
        build(program)
    print(f"{UNITS} units, {program.stat().st_size / 2**20:.0f} MiB with DWARF")
    print(f"{'':26} {'seconds':>8} {'peak MiB':>9} {'inlined frames':>15}")
    for options in "", "--inline", "--inline --lines":
        time_sfprof(sfprof, program, options.split())
    sys.stdout.flush()
    if shutil.which("perf"):
        time_perf(program)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
