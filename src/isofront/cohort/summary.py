"""The files of a whole study: its table, its failures and its index."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from isofront import __version__
from isofront.api.saving import REPORT
from isofront.cohort.cases import DESCRIPTION
from isofront.cohort.outcome import Outcome
from isofront.cohort.outliers import common_warnings, own_warnings
from isofront.cohort.task import THUMBNAIL
from isofront.errors import InputError
from isofront.io.folder import MANIFEST, check_destination, owned_files, replacing
from isofront.io.tables import write_json, write_table
from isofront.report.templating import render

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
    with replacing(folder, overwrite=True) as new:
        _write_volumes(new / "volumes.csv", listed)
        write_table(
            new / "failures.csv", ["name", "cause"], [{"name": c.name, "cause": c.error} for c in failed]
        )
        (new / INDEX).write_text(_index(folder, ranked, failed), encoding="utf-8", errors="replace")
        if bids:
            _describe_derivatives(new)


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


def _index(folder: Path, ranked: Sequence[Outcome], failed: Sequence[Outcome]) -> str:
    common = common_warnings(ranked)
    cards = [
        {
            "case": case,
            "doubts": [*case.oddities, *own_warnings(case, common)],
            "report": _link(case.folder / REPORT, folder),
            "thumbnail": f"data:image/jpeg;base64,{case.picture}"
            if case.picture
            else _link(case.folder / THUMBNAIL, folder),
        }
        for case in ranked
    ]
    return render(
        "study.html",
        doubtful=[card for card in cards if card["doubts"]],
        plain=[card for card in cards if not card["doubts"]],
        failed=failed,
        common=list(common.values()),
        version=__version__,
    )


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
    (folder / ".bidsignore").write_text("".join(f"/{name}\n" for name in (f"{BIDS_CASES}/", *STUDY_FILES)))
