"""Usage: churn.py BRIEF DIR RATE. Starts RATE short processes a second until it is ended. Every
tenth runs a binary never seen before; old ones are deleted. DIR/progress counts both."""

import itertools
import os
import random
import sys
import time
from pathlib import Path

RUNS_PER_BINARY = 10
BINARIES_ON_DISK = 100
CPU_US = 6000


def main() -> None:
    template, folder, rate = Path(sys.argv[1]).read_bytes(), Path(sys.argv[2]), float(sys.argv[3])
    binaries: list[Path] = []
    start = time.monotonic()
    for started in itertools.count(1):
        made, turn = divmod(started - 1, RUNS_PER_BINARY)
        if turn == 0:
            binaries.append(folder / f"brief-{made}")
            # The name is in the build id as well as in the symbol table.
            binaries[-1].write_bytes(template.replace(b"brief_00000000", b"brief_%08d" % made))
            binaries[-1].chmod(0o700)
            if len(binaries) > BINARIES_ON_DISK:
                binaries.pop(0).unlink()
        binary = binaries[-1] if turn < RUNS_PER_BINARY / 2 else random.choice(binaries)
        if os.waitpid(os.posix_spawn(binary, ["brief", str(CPU_US)], os.environ), 0)[1]:
            sys.exit(f"{binary} failed")
        if turn == 0:
            (folder / "next").write_text(f"{started} {made + 1}")
            (folder / "next").replace(folder / "progress")
        time.sleep(max(0, start + started / rate - time.monotonic()))


if __name__ == "__main__":
    main()
