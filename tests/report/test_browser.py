"""The report and a study's index in a real browser."""

import os
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from known_results import known_result, result_of
from output_cases import LOOPBACK, small_disc
from report_cases import LESIONS, ball_at, cells, far_apart_lesions, lesion_in_organ
from threshold_model import Threshold

import isofront
from isofront import phantoms
from isofront.image import Image
from isofront.io import save_image
from isofront.report import render_report

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

OFFLINE = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
# The words that lie on more than one line.
BROKEN_WORDS = """() => {
    const broken = [], range = new Range();
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        if (walker.currentNode.parentElement.matches("script, style")) continue;
        for (const word of walker.currentNode.data.matchAll(/[A-Za-z0-9]+/g)) {
            range.setStart(walker.currentNode, word.index);
            range.setEnd(walker.currentNode, word.index + word[0].length);
            if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
        }
    }
    return broken;
}"""
LONG_NAMES = ("Hepatocellularcarcinoma", "Liver_parenchyma_without_vessels_or_gallbladder_portal_phase")
CASES = [f"sub-{index:02}_ses-postchemoradiotherapy_acq-contrastenhanced_T1w" for index in range(13)] + [
    "é #1"
]
DRAWN_PIXELS = """canvas => {
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const orange = [];
    for (let i = 0; i < data.length / 4; i += 7) {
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


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Case 5 is far too small, and one more case is damaged. The batch is run twice."""
    distributed, folder = pytest.importorskip("distributed"), tmp_path_factory.mktemp("study")
    (folder / "in").mkdir()
    for index, name in enumerate(CASES):
        save_image(
            small_disc(3 if index == 5 else 6 + index / 30, index).image, folder / "in" / f"{name}.nii"
        )
    (folder / "in" / f"{LONG_NAMES[1]}.nii").write_bytes(b"damaged")
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **LOOPBACK) as client:
        for _ in range(2):
            done = isofront.batch(folder / "in", folder / "out", client=client, classes=2, method=Threshold())
    return done


@pytest.fixture
def index(browser, study):
    with browser.new_page() as page:
        page.goto(study.index.as_uri())
        yield page


def assert_fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.evaluate(BROKEN_WORDS) == []


def printed(page):
    """The text of each A4 sheet, and how many pictures or parts of pictures are on it."""
    pdfium = pytest.importorskip("pypdfium2")
    sheets = []
    with pdfium.PdfDocument(page.pdf(format="A4")) as document:
        for sheet in document:
            pictures = list(sheet.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE]))
            sheets.append((sheet.get_textpage().get_text_range(), len(pictures)))
    return sheets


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
    page.locator("#view-3d [name=class]").uncheck()
    assert canvas.evaluate(DRAWN_PIXELS) == []


def test_a_2d_report_has_one_picture_and_no_3d_parts(opened):
    page = opened(result_of(phantoms.ball((0.5, 1))))
    assert page.locator("#stepper, #view-3d").count() == 0
    box = page.locator(".planes .outline path").evaluate("path => path.getBoundingClientRect().toJSON()")
    bar = page.locator(".planes .scale")
    assert bar.inner_text() == "10 mm"
    assert [box["width"], box["height"]] == pytest.approx([2 * bar.bounding_box()["width"]] * 2, rel=0.03)


def test_each_row_leads_to_its_lesion_and_skipped_slices_are_announced(opened):
    page = opened(far_apart_lesions())
    caption = page.locator("#stepper figcaption:visible")
    assert page.locator("#projection .tag").all_inner_texts() == ["1", "2", "3", "4"]
    for number, ((*_, z), _, _) in enumerate(LESIONS, 1):
        row = page.locator("#objects tbody tr").nth(number - 1)
        assert row.locator("td").all_inner_texts()[:2] == [str(number), str(z)]
        row.locator("td").last.click()
        assert caption.inner_text() == f"Axial, slice {z} (0–329)"
        tag = page.locator("#stepper .tag.chosen:visible")
        assert tag.inner_text() == str(number)
        playwright.expect(tag).to_be_in_viewport()
        tag_box, outline = tag.bounding_box(), page.locator("#stepper .outline path:visible").bounding_box()
        assert outline["y"] < tag_box["y"] + tag_box["height"] / 2 < outline["y"] + outline["height"]
        assert outline["x"] - 35 < tag_box["x"] < outline["x"] + outline["width"] + 15
    assert "slices between objects are skipped" in page.locator("#skipped").inner_text()
    page.keyboard.press("ArrowLeft")
    assert caption.inner_text().split("\n") == [
        "Axial, slice 94 (0–329)",
        "68 slices skipped before this one",
    ]
    page.get_by_label("Numbers").uncheck()
    assert page.locator(".tag:visible").count() == 0


def test_a_long_object_says_that_some_of_its_slices_are_skipped(opened):
    rod = np.repeat(ball_at((16, 16), (8, 8), 3)[..., None], 250, axis=2)
    page = opened(known_result(Image(rod), {1: rod, 2: 1 - rod}))
    count = page.locator("#stepper .panel").count()
    assert f"skipped: these are {count} of the 250" in page.locator("#skipped").inner_text()


def test_in_a_crowded_picture_a_row_zooms_in_on_its_object(opened):
    result = cells(24)
    page = opened(result)
    assert page.locator(".tag").count() == page.locator("#objects tbody tr").count() == 24 * 24
    page.locator("#objects a").last.click()
    tag = page.locator(".tag.chosen")
    assert tag.inner_text() == "576"
    playwright.expect(tag).to_be_in_viewport()
    at, picture = tag.bounding_box(), page.locator("#outlines .picture").bounding_box()
    assert picture["width"] > 3000
    row, column = (
        (at[a] + at[size] / 2 - picture[a]) / picture[size] for a, size in (("y", "height"), ("x", "width"))
    )
    assert result.object_labels[int(384 * row), int(384 * column)] == 576


def test_the_3d_view_opens_with_a_lesion_seen_through_its_organ(opened):
    page = opened(lesion_in_organ())
    canvas = page.locator("canvas.drawn")
    assert len(canvas.evaluate(DRAWN_PIXELS)) > 200
    page.get_by_label("See through").uncheck()
    assert canvas.evaluate(DRAWN_PIXELS) == []


def test_the_3d_view_keeps_the_smallest_lesion(opened):
    heights = np.sort(
        [
            y
            for _, y in opened(far_apart_lesions())
            .locator("canvas.drawn")
            .evaluate(DRAWN_PIXELS.replace("+= 7", "++"))
        ]
    )
    assert 1 + np.count_nonzero(np.diff(heights) > 20) == len(LESIONS)


@pytest.mark.parametrize(
    "make", [lambda: far_apart_lesions(LONG_NAMES[0]), lambda: lesion_in_organ(LONG_NAMES), lambda: cells(9)]
)
def test_a_report_fits_a_phone(opened, make):
    result = make()
    assert_fits_a_phone(opened(replace(result, prepared=replace(result.prepared, warnings=LONG_NAMES))))


def test_in_print_every_object_has_a_picture_on_the_sheet_of_its_caption(opened):
    shape = (20, 20, 240)
    inside = sum(ball_at(shape, (10, 10, 4 + 8 * index), 1.5 + index / 30) for index in range(30))
    page = opened(known_result(Image(inside), {1: inside, 2: 1 - inside}))
    page.add_style_tag(content="body > :not(#every-object) { display: none; }")
    sheets = printed(page)
    numbers = [re.findall(r"No\. (\d+), slice", text) for text, _ in sheets]
    assert len(sheets) > 1
    assert [int(number) for each in numbers for number in each] == list(range(1, 31))
    assert [pictures for _, pictures in sheets] == [len(numbers[0]) + 1, *map(len, numbers[1:])]


def test_the_index_and_the_reports_lead_to_one_another_and_give_the_same_reasons(index, study):
    cards = index.locator("article")
    names = cards.locator("h3").all_inner_texts()
    reasons = [card.locator(".reason, .note").all_inner_texts() for card in cards.all()]
    assert names == [case.name for case in study.cases]
    assert names[0] == CASES[5]
    assert "14 segmented · 1 flagged · 1 failed" in index.locator("header").inner_text()
    cards.first.locator("img").click()
    for name, given in zip(names, reasons, strict=True):
        playwright.expect(index.locator("h1:visible")).to_have_text(name)
        assert index.title().startswith(name)
        assert given
        assert all(reason in index.locator("#study").inner_text() for reason in given)
        if name != names[-1]:
            index.locator("[rel=next]").click()
    assert index.locator("[rel=next]").count() == 0
    index.locator("[rel=prev]").click()
    index.get_by_text("Study index").click()
    playwright.expect(index.locator("article:target h3")).to_have_text(names[-2])


def test_the_index_and_a_cases_report_fit_a_phone(index):
    assert_fits_a_phone(index)
    index.locator("article a").nth(1).click()
    index.locator("#study").wait_for()
    assert_fits_a_phone(index)


def test_in_print_a_thumbnail_stays_with_its_name(index):
    sheets = printed(index)
    names = [len(re.findall(r"sub-\d\d|#1", text)) for text, _ in sheets]
    assert len(sheets) > 2
    assert names == [pictures for _, pictures in sheets]
    assert sum(names) == len(CASES)
