"""The files of a whole study: its table, its failures, its index, and the links in its cases' reports."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from isofront import __version__
from isofront.cohort.cases import DESCRIPTION
from isofront.cohort.outcome import Outcome
from isofront.cohort.outliers import common_warnings, own_warnings, placing_reasons
from isofront.cohort.task import THUMBNAIL
from isofront.errors import InputError
from isofront.io.folder import check_destination, replacing, rewrite
from isofront.io.manifest import MANIFEST, owned_files
from isofront.io.tables import write_json, write_table
from isofront.report.banner import with_banner
from isofront.report.templating import render
from isofront.store.saving import REPORT

INDEX = "index.html"
BIDS_CASES = "cases"
STUDY_FILES = (INDEX, "volumes.csv", "failures.csv", MANIFEST)


def check_study_folder(folder: Path, *, bids: bool, overwrite: bool) -> None:
    check_destination(folder, [*STUDY_FILES, *([DESCRIPTION] if bids else [])], overwrite=True)
    owned = owned_files(folder)
    if owned and INDEX not in owned and not overwrite:
        raise InputError(f"{folder} holds the result of one image. Choose another folder for the study.")


def write_study(folder: Path, listed: Sequence[Outcome], ranked: Sequence[Outcome], *, bids: bool) -> None:
    """`listed` has every case in the study's own order, and `ranked` those that succeeded."""
    failed = [case for case in listed if case.error]
    cards, common = _cards(folder, ranked), list(common_warnings(ranked).values())
    index = render("study.html", cards=cards, failed=failed, common=common, version=__version__)
    with replacing(folder, overwrite=True) as new:
        _write_volumes(new / "volumes.csv", listed)
        write_table(
            new / "failures.csv", ["name", "cause"], [{"name": c.name, "cause": c.error} for c in failed]
        )
        (new / INDEX).write_text(index, encoding="utf-8", errors="replace")
        if bids:
            _describe_derivatives(new)
    _link_reports(folder, cards)


def _write_volumes(path: Path, cases: Sequence[Outcome]) -> None:
    rows = [
        row
        | {
            "name": case.name,
            "class": row["name"],
            "warnings": len(case.warnings),
            "outlier": int(bool(case.oddities)),
        }
        for case in cases
        for row in case.rows
    ]
    sizes = dict.fromkeys(
        column for case in cases for row in case.rows for column in row if column not in ("label", "name")
    )
    write_table(path, ["name", "label", "class", *sizes, "warnings", "outlier"], rows)


def _cards(folder: Path, ranked: Sequence[Outcome]) -> list[dict[str, Any]]:
    """What the index says of each case. `reasons` flag a case; `placing` explains the place of any other."""
    common, placing = common_warnings(ranked), placing_reasons(ranked)
    return [
        {
            "case": case,
            "rank": rank,
            "reasons": [*case.oddities, *own_warnings(case, common)],
            "placing": placing[case.name],
            "report": _link(case.folder / REPORT, folder),
            "thumbnail": f"data:image/jpeg;base64,{case.picture}"
            if case.picture
            else _link(case.folder / THUMBNAIL, folder),
        }
        for rank, case in enumerate(ranked, 1)
    ]


def _link_reports(folder: Path, cards: Sequence[dict[str, Any]]) -> None:
    """A case's place is known only when all have run, so it is added to the reports that they wrote."""
    for earlier, card, later in zip([None, *cards], cards, [*cards[1:], None], strict=False):
        case = card["case"]
        root = "../" * len(case.folder.relative_to(folder).parts)
        banner = render(
            "banner.html", card=card, earlier=earlier, later=later, count=len(cards), root=root, index=INDEX
        )
        rewrite(case.folder, REPORT, partial(with_banner, name=case.name, banner=banner))


def _link(path: Path, folder: Path) -> str:
    return quote(path.relative_to(folder).as_posix())


def _describe_derivatives(folder: Path) -> None:
    description = {
        "Name": "isofront segmentations",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "isofront", "Version": __version__}],
    }
    write_json(folder / DESCRIPTION, description)
    (folder / ".bidsignore").write_text("".join(f"/{name}\n" for name in (BIDS_CASES, *STUDY_FILES)))
