"""The picture of the viewer in the docs, on a generated CT.

xvfb-run -s "-screen 0 1440x900x24" python -m benchmarks.viewer_picture
"""

import time

import numpy as np
from qtpy.QtWidgets import QApplication

from benchmarks.tables import DOCS
from benchmarks.viewer_scans import PLACES, ct_scan, voxel_of
from isofront import ClassStyle
from isofront.viewer.document import Document
from isofront.viewer.launch import open_window
from isofront.viewer.tools import Gesture, Tool


def main():
    scan = ct_scan((384, 384, 150))
    viewer, panel = open_window(Document.of_images([scan]))
    editor = panel.editor

    def wait():
        for _ in range(20):
            while QApplication.processEvents() or panel.busy:
                time.sleep(0.01)

    def draw(tool, axis, *places):
        editor.take_gesture(Gesture(tool, np.array([voxel_of(scan, each) for each in places], float), axis))
        wait()

    editor.restyle(1, ClassStyle("Lesion"))
    draw(Tool.CLICK, 2, PLACES["lesion"])
    draw(Tool.CLICK, 1, PLACES["lobe"])
    editor.next_object()
    editor.restyle(2, ClassStyle("Kidney"))
    draw(Tool.BOX, 2, (90, -24, -105), (34, -72, -105))
    draw(Tool.BOX, 1, (90, -48, -148), (34, -48, -56))
    editor.choose_class(1)
    editor.state.go_to(voxel_of(scan, (68, 12, -62)))
    editor.state.zoom = 1.15
    views = editor.display.views
    views.recentre()
    views.pointed.emit(editor.state.describe(np.array(editor.state.crosshair), views.active.plane))
    viewer.scene.camera.set_view_direction(view_direction=(0.2, 0.55, 0.8), up_direction=(-1, 0, 0))
    viewer.scene.camera.zoom *= 1.1
    panel.say("")
    wait()
    panel.window().grab().save(str(DOCS / "images" / "viewer.png"))
    viewer.close()


if __name__ == "__main__":
    main()
