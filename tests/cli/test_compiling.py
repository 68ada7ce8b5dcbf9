import subprocess
import sys

import numba

from isofront.backend.threads import limit_threads
from isofront.cli import compiling


def test_helpers_share_out_the_stages_once_and_end_with_the_command(monkeypatch, capsys):
    helpers, start = [], subprocess.Popen

    def idle_helper(command, **options):
        helpers.append((command[4:], start([sys.executable, "-c", "import time; time.sleep(60)"], **options)))
        return helpers[-1][1]

    monkeypatch.setattr(subprocess, "Popen", idle_helper)
    compiling._shares.cache_clear()
    earlier = limit_threads(3)
    try:
        for _ in range(2):
            with compiling.compiling_ahead():
                numba.njit(lambda: 1)()
    finally:
        limit_threads(earlier)
    assert sorted(stage for stages, _ in helpers for stage in stages) == sorted(compiling.STAGES)
    assert [helper.poll() is not None for _, helper in helpers] == [True, True]
    assert "Compiling" in capsys.readouterr().err


def test_every_stage_runs():
    command = [sys.executable, "-W", "error", "-m", compiling.__name__, *compiling.STAGES]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stderr == ""
