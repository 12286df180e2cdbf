"""Headless Chromium, for the flame graph's tests and benchmark."""

import os
from pathlib import Path

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-smooth-scrolling",
    "--window-size=1280,860",
]


def start_browser(chromium: str, chromedriver: str, data_dir: Path) -> WebDriver:
    options = Options()
    options.binary_location = chromium
    # Chromium refuses to run its sandbox as root.
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={data_dir}"]:
        options.arguments.append(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return WebDriver(service=Service(chromedriver), options=options)


def wait_until_drawn(browser: WebDriver) -> float:
    """Returns the seconds from the start of loading until the pending frame has been painted."""
    script = "requestAnimationFrame(() => setTimeout(() => arguments[0](performance.now())))"
    return float(browser.execute_async_script(script)) / 1000
