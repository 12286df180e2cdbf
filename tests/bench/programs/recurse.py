"""Usage: recurse.py SECONDS. Python that recurses through C, so that the native stack is deep."""

import json
import re
import sys
import time

RECORDS = [{"id": n, "name": f"item-{n * 7919 % 1000}", "tags": [n, n / 3]} for n in range(60)]


def work() -> int:
    text = json.dumps(sorted(RECORDS, key=lambda record: str(record["name"])))
    return len(json.loads(text)) + len(re.findall(r"item-\d+", text))


def descend(depth: int) -> int:
    return sum(map(descend, [depth - 1])) if depth else work()


def main() -> None:
    end = time.monotonic() + float(sys.argv[1])
    while time.monotonic() < end:
        for depth in range(10, 150, 20):
            descend(depth)


if __name__ == "__main__":
    main()
