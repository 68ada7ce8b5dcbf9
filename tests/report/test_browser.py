"""The report in a real browser."""

import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from known_results import known_result, result_of

from isofront import phantoms
from isofront.image import Image
from isofront.report import render_report

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

OFFLINE = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
DRAWN_PIXELS = """canvas => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const orange = [];
    for (let i = 0; i < data.length / 4; i += 37) {
        if (data[4 * i] > data[4 * i + 2] + 40) orange.push([i % width, i / width]);
    }
    return orange;
}"""


@pytest.fixture(scope="module")
def browser():
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=CHROMIUM, args=OFFLINE.split(), chromium_sandbox=not is_root
        )


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report, and at the end checks that it logged and fetched nothing."""
    page, path = browser.new_page(), tmp_path / "report.html"
    seen = SimpleNamespace(messages=[], requests=[])
    page.on("console", lambda message: seen.messages.append(message.text))
    page.on("pageerror", lambda error: seen.messages.append(error.message))
    page.on("request", lambda request: seen.requests.append(request.url))

    def open_report(result):
        path.write_text(render_report(result), "utf-8")
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert seen.messages == []
    assert [url for url in seen.requests if not url.startswith(("data:", "blob:"))] == [path.as_uri()]


def test_the_slices_step_by_button_key_and_slider(opened):
    page = opened(result_of(phantoms.ball((1, 1, 2))))
    caption, slider = page.locator("#stepper figcaption:visible"), page.get_by_role("slider")
    assert caption.inner_text() == "Axial, slice 12 (0–23)"
    page.get_by_label("Next slice").click()
    assert caption.inner_text() == "Axial, slice 13 (0–23)"
    slider.press("ArrowLeft")
    slider.press("ArrowLeft")
    assert caption.inner_text() == "Axial, slice 11 (0–23)"
    assert page.locator("#stepper .outline:visible").count() == 1
    slider.fill("0")
    page.get_by_label("Previous slice").click()
    assert caption.inner_text() == "Axial, slice 6 (0–23)"
    assert page.locator("#stepper .outline:visible").count() == 0

    page.get_by_label("Outlines").uncheck()
    assert page.locator(".outline:visible").count() == 0
    page.emulate_media(media="print")
    assert caption.count() == 12
    assert not slider.is_visible()


def test_the_3d_view_is_not_mirrored_and_turns(opened):
    # A rod from the patient's lower right to their upper left, on a grid that is flipped and coarse.
    i, j, k = np.indices((40, 12, 20))
    rod = ((abs(i - 2 * k) < 5) & (abs(j - 6) < 3)).astype(float)
    page = opened(known_result(Image(rod, np.diag([-1, 1, 2, 1])), {1: rod, 2: 1 - rod}))
    canvas = page.locator("canvas.drawn")

    def slant():
        return np.corrcoef(np.transpose(canvas.evaluate(DRAWN_PIXELS)))[0, 1]

    assert slant() < -0.8  # Seen from the front, it rises to the right.
    for _ in range(16):
        canvas.press("ArrowRight")
    assert slant() > 0.8
    page.locator("#solid input").uncheck()
    assert canvas.evaluate(DRAWN_PIXELS) == []


def test_a_2d_report_has_one_picture_and_no_3d_parts(opened):
    page = opened(result_of(phantoms.ball((0.5, 1))))
    assert page.locator("#stepper, #solid").count() == 0
    box = page.locator(".planes .outline path").evaluate("path => path.getBoundingClientRect().toJSON()")
    bar = page.locator(".planes .scale")
    assert bar.inner_text() == "10 mm"
    assert [box["width"], box["height"]] == pytest.approx([2 * bar.bounding_box()["width"]] * 2, rel=0.03)
