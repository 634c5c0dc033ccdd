"""Uses the viewer in Chromium. Only `.ci/viewer` runs these, since pytest does not collect a file of this name."""

import json
import re
import shlex
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

import vluxy_jax as vx
from tests.support import browser
from tests.support.browser import choose, inputs, shown
from tests.support.small_levels import FLOOR
from tests.viewer.levels import MARKUP, write_flat, write_house
from vluxy_jax.cli import main

WIDTH, HEIGHT = 800, 800  # The scene gets what the panel leaves of the width.
SCENE = {"x": 0, "y": 200, "width": 400, "height": 400}


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as running:
        yield running


@contextmanager
def viewing(chromium, *words):
    """At the end, checks that the page asked nothing of any other server, ran no name, and had no error."""
    with browser.viewer(*words, "--resolution", 100) as address, browser.tab(chromium, WIDTH, HEIGHT) as page:
        asked, errors = [], []
        page.context.on("request", lambda request: asked.append(request.url))
        page.on("websocket", lambda socket: asked.append(socket.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        # What the page's policy stops is told here, and is never a request.
        page.on("console", lambda message: "Content Security Policy" in message.text and errors.append(message.text))
        page.goto(f"{address}/?fixedDpr=0.5")
        expect(shown(page, "legend")).to_be_visible()
        yield page
        expect(page.locator("img[src=x], a[href^=javascript], .tabler-icon-share")).to_have_count(0)
        expect(shown(page, "error")).to_have_count(0)
        assert page.title() != "run"
        assert {urlsplit(url).netloc for url in asked} - {""} == {urlsplit(address).netloc}
        assert errors == []


def wait_for_paint(page):
    for _ in range(browser.PATIENCE):
        if browser.is_painted(browser.pixels(page, clip=SCENE)).mean() > 0.02:
            return
        page.wait_for_timeout(1000)
    pytest.fail("the map was never painted")


def open_tab(page, title):
    page.get_by_role("tab", name=title).click()


def type_spot(page, *point):
    for axis, value in enumerate(point):
        inputs(page, "Spot").nth(axis).fill(str(value))
    expect(shown(page, "heard")).to_contain_text(f"At {','.join(map(str, point))}:")


def check_numbers(page, capsys, *words, in_db=False):
    """Waits for the page to show what `vluxy hear` says with these flags."""
    assert main(["hear", *map(str, words), "--explain", "--json"]) == 0
    [answer] = json.loads(capsys.readouterr().out)
    assert answer["sound"] is not None
    expect(shown(page, "heard")).to_contain_text(f"hears {answer['sound']}")
    for each in answer["explain"]:
        level = f"{vx.metres.to_db(each['loudness']):.1f}" if in_db else f"{each['loudness']:.4g}"
        name = page.get_by_text(each["name"].replace("\n", r"\n"), exact=True)
        cells = shown(page, "verdicts").locator("tbody", has=name).locator("td")
        fate = "heard" if each["reason"] == "heard" else re.compile("quieter|faint|muffled")
        expect(cells).to_have_text([re.compile("."), level, f"{each['distance']:.2f}", f"{each['walls']:g}", fate])


def download(page, label, folder):
    with page.expect_download() as started:
        page.get_by_role("button", name=label).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_a_level(chromium, tmp_path, capsys):
    level, ears = write_house(tmp_path / "house.rbxl"), FLOOR + 4.5
    with viewing(chromium, level, "--threshold", 5) as page:
        expect(shown(page, "advice")).to_contain_text("Nothing is heard")
        inputs(page, "Threshold").fill("0.01")
        inputs(page, "Occlusion").fill("0.6")
        expect(shown(page, "advice")).to_have_count(0)
        wait_for_paint(page)
        flags = level, "--threshold", 0.01, "--occlusion", 0.6

        page.mouse.click(250, 400)
        spot = re.match(r"At (\S+):", shown(page, "heard").inner_text())[1]
        assert float(spot.split(",")[1]) == ears
        check_numbers(page, capsys, *flags, f"--at={spot}")

        type_spot(page, 45, ears, 0)
        expect(shown(page, "blocker")).to_contain_text([MARKUP.strip(), MARKUP.strip(), "Door"])
        page.get_by_role("button", name="Let sound through it").last.click()
        check_numbers(page, capsys, *flags, "--ignore-part", "Door", "--at", f"45,{ears},0")

        open_tab(page, "Fit")
        page.get_by_role("button", name="Must not", exact=True).click()
        expect(shown(page, "met")).to_contain_text("Met 0 of 1 mark")
        assert download(page, "Download the labels", tmp_path).read_text() == f"x,y,z,heard\n45,{ears},0,no\n"
        assert "Occlusion = 0.6," in download(page, "Download the Luau table", tmp_path).read_text()

        inputs(page, "Occlusion").fill("7")
        expect(shown(page, "error")).to_contain_text("Occlusion must be from 0 to 1, not 7")
        inputs(page, "Occlusion").fill("0.5")


def test_a_plan(chromium, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = write_flat(tmp_path / "flat.geojson"), "--plan-unit", "m", "--threshold-db", 40
    with viewing(chromium, *flags) as page:
        wait_for_paint(page)
        inputs(page, "Wall loss, dB").fill("7.5")
        type_spot(page, 1018, 2005)
        check_numbers(page, capsys, *flags, "--wall-loss-db", 7.5, "--at", "1018,2005", in_db=True)

        choose(page, "Path from", "1. S1")
        page.get_by_role("button", name="Open it").click()
        check_numbers(
            page, capsys, *flags, "--wall-loss-db", 7.5, "--all-doors", "open", "--at", "1018,2005", in_db=True
        )

        scene = page.locator("canvas").first.bounding_box()
        page.mouse.click(scene["width"] / 2, scene["height"] / 2)  # The door is in the middle, and shuts.
        expect(page.get_by_role("button", name="Open it")).to_be_visible()

        # A sound is added under the pointer, on the floor. Its ball is a little above that, and is dragged from there.
        choose(page, "A click", "Adds a sound")
        page.mouse.click(250, 400)
        expect(shown(page, "verdicts").get_by_text("Added sound 3")).to_be_visible()
        open_tab(page, "Sounds")
        x = inputs(page, "Position").first
        before = x.input_value()
        page.mouse.move(*ball_on_screen(page))
        page.mouse.down()
        page.mouse.move(330, 420, steps=2)
        page.mouse.up()
        expect(x).not_to_have_value(before)
        x.fill("1017.25")
        inputs(page, "dB at 1 m").fill("90")

        open_tab(page, "Command")
        table = download(page, "Download flat-sounds.csv", tmp_path)
        assert "Added sound 3,1017.25," in table.read_text()
        expect(shown(page, "hear")).to_contain_text("--sounds")
        words = shlex.split(shown(page, "hear").inner_text())
        open_tab(page, "Spot")
        check_numbers(page, capsys, *words[2:], in_db=True)


def ball_on_screen(page):
    """The chosen sound is the only blue thing in this part of the scene."""
    area = {"x": 235, "y": 370, "width": 30, "height": 35}
    for _ in range(browser.PATIENCE):
        colours = browser.pixels(page, clip=area)
        rows, columns = ((colours[..., 2] > 140) & (colours[..., 0] < 110)).nonzero()
        if len(rows):
            return area["x"] + columns.mean() + 0.5, area["y"] + rows.mean() + 0.5
        page.wait_for_timeout(1000)
    pytest.fail("the sound was never drawn")
