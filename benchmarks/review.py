"""How quickly the page answers with many photos and classes.

It needs the extra `browser`, and `chromium` on the PATH. The photos are small drawings, and their
features are made up and put into a cache of their own, so that nothing waits for an encoder.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

from adsh_prg import Project
from adsh_prg.features.encoder import Encoder
from benchmarks.contest import print_table

VIEWS = ("next", "doubtful", "unfamiliar", "all", "class&name=class 7", "search&name=77")


def make_project(home: Path, options: argparse.Namespace) -> None:
    rng = np.random.default_rng(0)
    centres = 0.4 * rng.standard_normal((options.classes, 384), np.float32)
    (home / "photos").mkdir()
    for number in range(options.photos):
        pixels = np.full((14, 14, 3), number % options.classes, np.uint8)
        pixels[1:] = rng.integers(0, 256, (13, 14, 3))
        Image.fromarray(pixels).save(home / f"photos/{number:06}.png")

    def made_up(encoder: Encoder, images: np.ndarray) -> np.ndarray:
        return centres[images[:, 0, 0, 0]] + rng.standard_normal((len(images), 384), np.float32)

    fields = {"data.cache_dir": home / "cache", "data.height": 14, "data.window": ()}
    with mock.patch.object(Encoder, "__call__", made_up):
        project = Project(home / "run", home / "photos", overrides=fields)
    # One in fifty is wrong, so that some are in doubt.
    classes = (n % options.classes if n % 50 else 1 for n in range(options.labels))
    project.label({f"{number:06}.png": f"class {k}" for number, k in enumerate(classes)})
    project.fit()


def timed(action: Callable[[], Any]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def measure(page: Any, url: str) -> list[list[str]]:
    def open_view(address: str) -> None:
        page.goto(f"{url}#view={address}")
        page.wait_for_function("() => document.querySelector('.current img')?.naturalWidth")

    def label() -> None:
        page.evaluate("document.getElementById('saved').textContent = ''")
        page.keyboard.press("1")
        page.wait_for_function("() => document.getElementById('saved').textContent === 'Saved'")

    rows = []
    for address in (*VIEWS, "similar&name=000077.png", "all&photo=040000.png"):
        page.goto("about:blank")
        rows.append([f"open {address}", f"{timed(lambda x=address: open_view(x)):.2f}"])
    seconds = []
    for _ in range(30):
        seconds.append(timed(label))
        page.wait_for_timeout(300)
    rows.append(["a label shows as saved: median", f"{np.median(seconds):.3f}"])
    rows.append(["the slowest of 30", f"{max(seconds):.3f}"])
    page.keyboard.press("t")
    waited = timed(lambda: page.wait_for_selector("#offer:not([hidden])", timeout=600_000))
    return [*rows, ["Retrain, until the model is offered", f"{waited:.1f}"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=50_000)
    parser.add_argument("--classes", type=int, default=100)
    parser.add_argument("--labels", type=int, default=2000, help="all of them in the journal")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        make_project(Path(scratch), options)
        command = [sys.executable, "-m", "adsh_prg", "review", f"{scratch}/run", "--no-browser"]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                lines = (re.search(r"http\S+", line) for line in server.stdout or ())
                url = next(found[0] for found in lines if found)
                rows = [["start of review", f"{time.perf_counter() - start:.1f}"]]
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                rows += measure(browser.new_page(), url)
            finally:
                server.terminate()
    print_table(["", "seconds"], rows)


if __name__ == "__main__":
    main()
