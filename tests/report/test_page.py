import io
import re
import subprocess
import sys
from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from known_results import known_result, result_of
from matplotlib import pyplot
from PIL import Image as Picture

from isofront import phantoms
from isofront.image import ClassStyle, Image, Source
from isofront.report import plot, render_report, render_summary, thumbnail
from isofront.report.charts import convergence_chart, histogram_chart
from isofront.report.svg import PLOT_AREA, ChartLayout
from isofront.report.templating import significant
from isofront.report.uncertainty import uncertain_share
from isofront.segmentation import MixtureFit


@pytest.fixture(scope="module")
def ball():
    return phantoms.ball((1, 1, 2))


def mixture(weights):
    densities = np.array([[0.8, 0.2, 0, 0], [0, 0, 0.4, 0.6], [0, 0.5, 0.5, 0]])
    shares = np.array([[1, 0], [0, 1], [0.5, 0.5]])
    return MixtureFit(np.arange(5.0), np.full(4, 0.25), densities, np.array(weights), shares)


def test_the_page_has_the_volume_and_warnings_first_and_settings_last(ball):
    page = render_report(result_of(ball, warnings=("It leaked.",), history=(0.1, 0.01, 0)))
    wanted = [significant(ball.volumes[1]), "It leaked.", "Axial", "3D view", "Round", "At rest.", "2.5</b>"]
    body = page[page.index("<body") :]
    places = [body.index(text) for text in [*wanted, "automatic"]]
    assert places == sorted(places)
    assert "Check before use" not in render_report(result_of(ball))


@pytest.mark.parametrize("render", [render_report, render_summary])
def test_what_users_typed_stays_text(ball, render):
    name = "</script><img src=x> Ödem"
    image = replace(ball.image, unit=name, modality=name)
    page = render(known_result(image, ball.fractions, styles={1: ClassStyle(name)}, warnings=(name,)))
    assert "<img" not in page
    assert escape(name) in page.replace("<wbr>", "")


def test_the_page_names_no_file(ball):
    image = replace(ball.image, source=Source(Path("/scans/patient-0417/t1.nii")))
    assert "patient-0417" not in render_report(known_result(image, ball.fractions))


def test_the_headline_is_the_objects_volume_and_not_the_backgrounds(ball):
    result = known_result(ball.image, {0: ball.fractions[2], 1: ball.fractions[1]}, outside=0)
    page = render_report(result)
    assert f"<strong>{significant(ball.volumes[1])} mL" in page[: page.index("</header>")]
    assert significant(result.volumes[0]) not in page + render_summary(result)
    assert "Report the volume" in page


def test_lesions_are_listed_with_their_uptake_and_tissues_are_not_counted():
    lesions = result_of(phantoms.pet_lesions())
    page = render_report(lesions)
    table = page[page.index("<h2>Objects") :].partition("</table>")[0]
    assert table.count("<tr data-number") == 9
    assert "SUVpeak" in table
    assert significant(lesions.objects[0]["tlg"]) in table
    assert significant(lesions.objects[8]["longest_diameter_mm"]) in table
    stripes = np.indices((12, 12))[0] // 4
    tissues = known_result(Image(stripes), {k + 1: stripes == k for k in range(3)})
    assert "<h2>Objects" not in render_report(tissues)
    assert "<h2>Objects" in render_report(replace(tissues, split=True))


def test_the_fit_error_is_given_beside_that_of_no_fit(ball):
    fit = mixture([0.5, 0.3, 0.2])
    page = render_report(result_of(ball, mixture=fit))
    assert f"Fit error: {fit.fit_error:.2g}." in page
    assert "0.5 for no fit at all" in page


def test_the_uncertain_share_ignores_faint_uncertainty_however_wide(ball):
    uncertainty = np.full(ball.image.shape, 0.2, np.float32)
    uncertainty[:10, :10, 0] = 0.9
    share = uncertain_share(result_of(ball, uncertainty=uncertainty))
    assert share == pytest.approx(100 * 0.002 / ball.volumes[1], rel=1e-3)
    assert uncertain_share(result_of(ball)) is None


def test_each_channel_gets_its_planes(ball):
    image = replace(ball.image, data=np.stack([ball.image.data, -ball.image.data], -1), has_channels=True)
    assert render_report(known_result(image, ball.fractions)).count('class="planes"') == 2


def test_the_page_stays_small_however_large_and_ragged_the_result():
    noise = np.random.default_rng(0).random((120, 120, 120), np.float32)
    assert len(render_report(known_result(Image(noise), {1: noise, 2: 1 - noise}))) < 5e6


@settings(derandomize=True, deadline=None, max_examples=40)
@given(array_shapes(min_dims=2, max_dims=3, min_side=2, max_side=6), st.integers(0, 99), st.booleans())
def test_any_small_result_is_drawn(shape, seed, emptied):
    rng = np.random.default_rng(seed)
    inside = np.zeros(shape) if emptied else rng.random(shape).round(seed % 2)
    values = rng.integers(0, 2, shape) * rng.choice([1, 1e-9, -1e12])
    result = known_result(Image(values), {1: inside, 2: 1 - inside})
    assert not re.search(r"[ \":>]nan[ \"%<]", render_report(result))
    assert 32 <= max(Picture.open(io.BytesIO(thumbnail(result, 32))).size) < 4 * 32


def test_the_page_imports_no_matplotlib():
    code = "import sys, isofront.report.page; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_mixture_is_drawn_weighted_and_its_parts_sum_to_the_fit(ball):
    chart = histogram_chart(result_of(ball, mixture=mixture([0.5, 0.3, 0.2])))
    curves = {curve.name: curve.y for curve in chart.curves}
    assert curves["Class 1"] == pytest.approx([40, 10, 0, 0])
    assert curves["Class 1"] + curves["Class 2"] + curves["Partial volume"] == pytest.approx(curves["Fit"])
    assert not chart.logarithmic


def test_a_rare_class_is_lifted_into_view(ball):
    chart = histogram_chart(result_of(ball, mixture=mixture([0.001, 0.998, 0.001])))
    rare = next(curve for curve in chart.curves if curve.name == "Class 1")
    peak = min(float(point.split(",")[1]) for point in ChartLayout(chart).points(rare.y).split())
    assert peak < PLOT_AREA[3] - 50


def test_without_a_mixture_each_class_has_its_part_of_the_histogram(ball):
    chart = histogram_chart(result_of(ball))
    observed, inside, outside = (curve.y for curve in chart.curves)
    assert inside + outside == pytest.approx(observed, abs=1e-4)
    assert chart.x[[inside.argmax(), outside.argmax()]] == pytest.approx([200, 100], abs=8)
    assert convergence_chart(result_of(ball, history=(0.0, 0.0))) is None


@pytest.mark.parametrize(
    ("value", "text"), [(4.18879, "4.189"), (0.00123456, "0.001235"), (123456.7, "123,457"), (0, "0")]
)
def test_volumes_have_four_figures(value, text):
    assert significant(value) == text


def test_the_thumbnail_has_true_proportions_and_an_outline():
    disc = phantoms.ball((0.5, 2), (96, 12))
    picture = np.asarray(Picture.open(io.BytesIO(thumbnail(result_of(disc), 192)))).astype(int)
    assert picture.shape == (96, 192, 3)
    orange = np.argwhere(picture[..., 0] - picture[..., 2] > 100)
    assert np.linalg.norm(orange - [47.5, 95.5], axis=1) == pytest.approx(40, abs=4)


def test_the_plot_shows_three_planes_the_volumes_and_the_histogram(ball):
    figure = plot(result_of(ball, styles={1: ClassStyle(r"_a $\nonsense$ name")}))
    figure.savefig(io.BytesIO())
    pyplot.close(figure)
    *planes, chart = figure.axes
    assert [axes.get_title().split(",")[0] for axes in planes] == ["Axial", "Coronal", "Sagittal"]
    for axes in planes:
        (outline,) = axes.patches
        extent = axes.transData.inverted().transform_bbox(
            outline.get_path().get_extents(outline.get_transform())
        )
        assert np.abs(extent.size) == pytest.approx([20, 20], abs=0.6)
    assert f"{significant(ball.volumes[1])} mL" in figure.get_suptitle()
    assert [text.get_text() for text in chart.get_legend().get_texts()][1] == r"_a $\nonsense$ name"


def test_a_notebook_shows_the_plot_once(ball, monkeypatch):
    figure = plot(result_of(ball))
    figure._repr_html_()
    assert pyplot.fignum_exists(figure.number)
    monkeypatch.setattr(pyplot, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    figure._repr_html_()
    assert figure.number not in pyplot.get_fignums()
