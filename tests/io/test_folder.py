import json
import os
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from output_cases import contents

from isofront import InputError
from isofront.io.folder import at_rest, check_destination, locate, replacing
from isofront.io.manifest import edited_files, is_whole

OLD = {"run.json": "old", "labels": "old", "only-old": "old"}
NEW = {"run.json": "new", "labels": "new", "only-new": "new"}
WATCHERS = []

sys.addaudithook(
    lambda event, _: WATCHERS and event in ("os.rename", "os.remove", "os.rmdir", "open") and WATCHERS[0]()
)


def save(folder, files):
    with replacing(folder, overwrite=True) as new:
        for name, text in files.items():
            (new / name).write_text(text)


@contextmanager
def before_each_change(action):
    def watcher():
        WATCHERS.clear()
        action()
        WATCHERS.append(watcher)

    WATCHERS.append(watcher)
    try:
        yield
    finally:
        WATCHERS.clear()


def states_left_by_a_kill(folder, work):
    """A kill runs no handler, so it leaves the folder just as it is at that moment."""
    copies = []
    with before_each_change(lambda: copies.append(shutil.copytree(folder, f"{folder}-{len(copies)}"))):
        work()
    return [folder.parent / copy for copy in copies]


def as_read(folder):
    record = locate(folder, "run.json").read_text()
    files = OLD if record == "old" else NEW
    assert {name: locate(folder, name).read_text() for name in files} == files
    return record


def test_a_kill_at_any_moment_leaves_one_whole_result(tmp_path):
    save(tmp_path / "out", OLD)
    (tmp_path / "out" / "mine").write_text("mine")
    states = states_left_by_a_kill(tmp_path / "out", lambda: save(tmp_path / "out", NEW))
    versions = [as_read(state) for state in states]
    assert versions == sorted(versions, reverse=True)
    assert min(versions.count("old"), 5 * versions.count("new")) >= 10
    for state, version in zip(states, versions, strict=True):
        shown = {name: data.decode() for name, data in contents(state).items() if name in OLD | NEW}
        assert len(set(shown.values())) <= 1
        assert "run.json" not in shown or shown in (OLD, NEW)
        for again in states_left_by_a_kill(state, lambda: check_destination(state, overwrite=True)):  # noqa: B023
            assert as_read(again) == version
        assert is_whole(state)
        assert (state / "run.json").read_text() == version
        save(state, NEW)
        assert {path.name for path in state.iterdir()} == {*NEW, "mine", "files.json", ".isofront.lock"}


def test_a_killed_first_save_does_not_look_finished_or_block_the_next(tmp_path):
    (tmp_path / "out").mkdir()
    for state in states_left_by_a_kill(tmp_path / "out", lambda: save(tmp_path / "out", NEW)):
        if (state / "run.json").exists():
            assert as_read(state) == "new"
        else:
            check_destination(state, NEW, overwrite=False)
            assert contents(state) == {}


@pytest.mark.parametrize("moves", range(8))
def test_an_interrupt_during_the_swap_is_rolled_back(tmp_path, monkeypatch, moves):
    save(tmp_path, OLD)
    before, calls, replace = contents(tmp_path), iter(range(99)), type(tmp_path).replace

    def interrupted(source, target):
        if next(calls) == moves:
            raise KeyboardInterrupt
        replace(source, target)

    monkeypatch.setattr(type(tmp_path), "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path, NEW)
    assert contents(tmp_path) == before
    assert len(list(tmp_path.iterdir())) == len(before) + 1


def test_the_manifest_reaches_nothing_outside_the_folder(tmp_path):
    save(tmp_path / "out", OLD)
    (tmp_path / "mine").write_text("mine")
    (tmp_path / "out" / "files.json").write_text(json.dumps({"isofront_files": [*OLD, "../mine"]}))
    save(tmp_path / "out", NEW)
    assert (tmp_path / "mine").exists()


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file is not a folder"):
        check_destination(tmp_path / "file" / "out", overwrite=True)


def test_racing_saves_take_turns(tmp_path):
    def race(files):
        for _ in range(25):
            save(tmp_path, files)
            with at_rest(tmp_path):
                as_read(tmp_path)
                assert is_whole(tmp_path)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(race, [OLD, NEW]))


@pytest.mark.parametrize("has_checksums", [True, False])
def test_an_edited_file_goes_only_when_asked(tmp_path, has_checksums):
    save(tmp_path, OLD)
    if not has_checksums:
        (tmp_path / "files.json").write_text(json.dumps({"isofront_files": list(OLD)}))
    assert edited_files(tmp_path) == []
    (tmp_path / "labels").write_text("OLD")
    os.utime(tmp_path / "labels", (time.time() + 1,) * 2)
    with replacing(tmp_path, overwrite=True, adding=True) as new:
        (new / "export").write_text("new")
    with pytest.raises(InputError, match="labels has changed"):
        save(tmp_path, NEW)
    assert (tmp_path / "labels").read_text() == "OLD"
    with replacing(tmp_path, overwrite=True, even_edited=True) as new:
        (new / "labels").write_text("new")
    assert contents(tmp_path).keys() == {"labels", "files.json"}
