"""How long the flame graph takes to open and to answer keys, in headless Chromium."""

import argparse
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from browser import start_browser, wait_until_drawn
from selenium.webdriver.chrome.webdriver import WebDriver

NODES = 200_000
FUNCTIONS = 20_000
RUNS = 5
TARGET_SECONDS = 2
STEPS = {"invert": "i", "table": "f", "search": "g/7"}


def bushy(seed: int) -> str:
    """NODES nodes, each with samples of its own. The seed changes only the counts."""
    shape, counts = random.Random(0), random.Random(seed)
    stacks, seen = ["main"], {"main"}
    while len(stacks) < NODES:
        stack = f"{shape.choice(stacks)};module::function_{shape.randrange(FUNCTIONS)}"
        if stack not in seen:
            seen.add(stack)
            stacks.append(stack)
    return "".join(f"{stack} {int(counts.paretovariate(1.5))}\n" for stack in stacks)


def deep() -> str:
    """NODES nodes, as stacks of 5,000 frames."""
    return "".join(
        ";".join(f"f{(stack + depth) % 100}" for depth in range(5000)) + " 1\n"
        for stack in range(NODES // 5000)
    )


def write_page(sfprof: str, folder: Path, profiles: list[str]) -> Path:
    inputs = [folder / f"{i}.folded" for i in range(len(profiles))]
    for path, text in zip(inputs, profiles):
        path.write_text(text)
    page = folder / "page.html"
    command = "diff" if len(inputs) == 2 else "report"
    subprocess.run([sfprof, command, "-o", page, *inputs], check=True)
    return page


def measure(browser: WebDriver, page: Path) -> list[float]:
    """Seconds to open, then for each step. Those of steps include the driver's round trips."""
    browser.get("about:blank")
    browser.get(page.as_uri())
    seconds = [wait_until_drawn(browser)]
    if "counts" not in browser.find_element("id", "facts").text:
        sys.exit("the page did not load")
    for keys in STEPS.values():
        start = time.monotonic()
        browser.switch_to.active_element.send_keys(keys)
        wait_until_drawn(browser)
        seconds.append(time.monotonic() - start)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sfprof")
    sfprof = parser.parse_args().sfprof
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not driver:
        sys.exit("needs chromium and chromedriver")
    cases = {"bushy": [bushy(1)], "5,000 deep": [deep()], "diff": [bushy(1), bushy(2)]}
    print(f"{NODES:,} nodes; seconds, median of {RUNS}; opening should take under {TARGET_SECONDS}")
    titles = ["MB", "open", "worst", *STEPS]
    print(f"{'profile':12}" + "".join(f"{title:>8}" for title in titles))
    with tempfile.TemporaryDirectory() as name:
        with start_browser(chromium, driver, Path(name) / "chromium") as browser:
            for case, profiles in cases.items():
                page = write_page(sfprof, Path(name), profiles)
                runs = [measure(browser, page) for _ in range(RUNS)]
                opening, *steps = (statistics.median(column) for column in zip(*runs))
                figures = [page.stat().st_size / 1e6, opening, max(runs)[0], *steps]
                print(f"{case:12}" + "".join(f"{figure:8.2f}" for figure in figures))


if __name__ == "__main__":
    main()
