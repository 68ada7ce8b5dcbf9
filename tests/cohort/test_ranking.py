"""The order of a study's cases, and the reasons that are given for it."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from isofront.cohort.outcome import Outcome
from isofront.cohort.outliers import placing_reasons, ranked
from isofront.report.banner import with_banner

# Tumours differ so much in size that no volume among these is an outlier.
VOLUMES = [40, 60, 80, 110, 300, 700, 900, 1400, 2100]


def case(name, volume, uncertainty=0.2, *, counted=None, warnings=()):
    row = {"label": 1, "name": "Tumour", "volume_ml": volume, "volume_ml_by_labels": counted or volume}
    measured = {"volumes": {1: volume}, "volume_unit": "mL", "rows": (row,), "foreground": (1,)}
    return Outcome(name, Path(name), warnings=warnings, uncertainty=uncertainty, **measured)


def study(*others):
    return [*(case(f"usual-{volume}", volume) for volume in VOLUMES), *others]


def test_a_case_of_ordinary_size_is_flagged_by_its_uncertainty_its_warning_or_its_two_volumes():
    cases = ranked(
        study(
            case("warned", 300, warnings=("It may have leaked.",)),
            case("swollen", 300, counted=240),
            case("unsure", 300, 0.9),
        )
    )
    assert [each.name for each in cases[:3]] == ["unsure", "swollen", "warned"]
    assert cases[0].oddities == ("Its uncertain part is 90% of its size; the study's median is 20%.",)
    assert cases[1].oddities[0].startswith("Tumour is 300.0 mL, but its outline holds 240.0. That gap is 25%")
    assert not any(each.oddities for each in cases[2:])


def test_the_rest_run_from_the_least_certain_and_each_has_its_reason():
    cases = ranked(study(case("less sure", 300, 0.3), case("least sure", 300, 0.35), case("sure", 300, 0.02)))
    assert [each.name for each in (*cases[:2], cases[-1])] == ["least sure", "less sure", "sure"]
    assert "35% of its size" in placing_reasons(cases)["least sure"]


def test_without_uncertainty_the_volume_decides():
    cases = ranked([case(str(volume), volume, None) for volume in (100, 103, 152, 96, 99, 110)])
    assert [each.name for each in cases[:2]] == ["152", "110"]
    assert cases[0].oddities == ("Tumour is 152.0 mL; the study's median is 101.5.",)
    assert placing_reasons(cases)["110"].startswith("Tumour is 110.0 mL")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.floats(0, 1e4), st.none() | st.floats(0, 9), st.booleans()), max_size=7))
def test_flagged_cases_come_first_in_any_study(figures):
    cases = ranked(
        [
            case(str(index), volume, share, warnings=("Warning " + "x" * index,) * warned)
            for index, (volume, share, warned) in enumerate(figures)
        ]
    )
    flags = [bool(each.oddities or each.warnings) for each in cases]
    assert flags == sorted(flags, reverse=True)
    assert len(placing_reasons(cases)) == len(figures)


def test_a_banner_replaces_the_last_and_leaves_the_report_alone():
    page = '<title>isofront report</title>\n<body class="isofront">\n<header>Volumes</header>'
    first = with_banner(page, "a", '<nav id="study">\nfirst\n</nav>\n')
    assert with_banner(first, r"<b>\1", r'<nav id="study">\g<0></nav>') == (
        '<title>&lt;b&gt;\\1: isofront report</title>\n<body class="isofront">\n'
        '<nav id="study">\\g<0></nav><header>Volumes</header>'
    )
