"""Runs `vluxy view` in a process of its own, and opens its page in the Chromium that is on PATH."""

import io
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

PATIENCE = 240  # seconds, since the machine may be busy
_FLAGS = [
    *["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
    *["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--no-proxy-server"],
]


@contextmanager
def viewer(*words, **options):
    """Yields the address. At the end it presses Ctrl-C, and expects a clean exit."""
    command = [sys.executable, "-m", "vluxy_jax", "view", *map(str, words), "--no-browser"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it, and so would its child.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            line = process.stdout.readline()
            address = re.search(r"http://\S+", line)
            assert address, f"the viewer did not start: {line!r}"
            yield address[0]
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=PATIENCE)[0] == ""
            assert process.returncode == 0
        finally:
            process.kill()


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "there is no chromium on PATH"
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS, timeout=1000 * PATIENCE)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, width=1200, height=800):
    with browser.new_context(viewport={"width": width, "height": height}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        yield context.new_page()


def shown(page, name):
    """An element that `viewer/page/markup.py` made."""
    return page.locator(f'[data-vluxy="{name}"]')


def inputs(page, label):
    return page.locator(f'xpath=//label[.="{label}"]/ancestor::*[.//input][1]//input[not(@type="hidden")]')


def choose(page, label, entry):
    inputs(page, label).first.click()
    page.get_by_role("option", name=entry).click()


def pixels(page, **options):
    return np.asarray(Image.open(io.BytesIO(page.screenshot(**options))).convert("RGB"), int)


def is_painted(colours):
    """Whether each pixel has one of the map's colours, from yellow to red."""
    return (colours[..., 0] > 150) & (colours[..., 0] - colours[..., 2] > 60)
