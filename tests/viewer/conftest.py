"""A real napari window on a screen of its own."""

import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

XVFB = "Xvfb -displayfd 1 -screen 0 1280x720x24 -nolisten tcp -terminate 20"
CAN_DRAW = "from qtpy import QtGui; app = QtGui.QGuiApplication([]); assert QtGui.QOpenGLContext().create()"


def start_xvfb():
    """Qt holds its connection until Python exits, so the server is left to end by itself after that."""
    reading, writing = os.pipe()
    quiet = (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)
    os.posix_spawnp("Xvfb", XVFB.split(), os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, writing, 1), quiet])
    os.close(writing)
    with os.fdopen(reading) as announcement:
        return f":{announcement.readline().strip()}"


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    if not (find_spec("napari") and shutil.which("Xvfb")):
        pytest.skip("napari or Xvfb is not installed")
    display = start_xvfb()
    home = tmp_path_factory.mktemp("napari")
    settings = {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": home, "XDG_CACHE_HOME": home}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, str(value))
        # Qt aborts the whole process where a library is missing.
        if subprocess.run([sys.executable, "-c", CAN_DRAW], env=os.environ, capture_output=True).returncode:
            pytest.skip("Qt or OpenGL lacks a system library")
        from napari.qt import get_qapp

        get_qapp()
    return settings


@pytest.fixture(scope="module")
def window(screen):
    from isofront.viewer.launch import open_window

    with pytest.MonkeyPatch.context() as patch:
        for name, value in screen.items():
            patch.setenv(name, str(value))
        viewer, _ = open_window()
    yield viewer
    viewer.close()


@pytest.fixture
def user(window, monkeypatch, caplog):
    """Someone at the window, who answers yes to every question unless a test says otherwise."""
    from viewer_user import User

    user = User(window, window.window.dock_widgets["Segment (isofront)"], monkeypatch)
    yield user
    user.panel.worker.stop_all()
    user.wait()
    assert not [each for each in caplog.get_records("call") if each.exc_info]
