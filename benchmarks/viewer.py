"""How long the viewer takes to answer the mouse on a generated CT, and the longest that its window stalls.

It needs a screen. Without one: xvfb-run -s "-screen 0 1600x1000x24" python -m benchmarks.viewer
"""

import argparse
import time
from collections import defaultdict
from functools import partial
from unittest import mock

import numpy as np
from qtpy.QtCore import QEventLoop, Qt, QTimer
from qtpy.QtTest import QTest

from benchmarks.tables import DOCS, publish, seconds, table
from benchmarks.viewer_scans import PLACES, ct_scan, voxel_of
from isofront.viewer import instructions
from isofront.viewer.document import Document
from isofront.viewer.launch import open_window
from isofront.viewer.tools import Tool

AXIAL, CORONAL = 0, 1
TICK_MS = 2
HEADER = ["Action", "Outline drawn", "Solver's share", "Table and 3D too", "Longest stall"]


class Stopwatch:
    """Times one action, from the mouse's release. The window runs its own event loop meanwhile."""

    def __init__(self, panel, clock):
        self.panel, self.editor, self.clock, self._solving = panel, panel.editor, clock, 0.0

    def solve(self, segment, **arguments):
        began = self.clock()
        result = segment(**arguments)
        self._solving += self.clock() - began
        return result

    def run(self, action):
        """Seconds: until the outline is painted, in the solver, until idle, and the longest stall."""
        loop, timer, before = QEventLoop(), QTimer(interval=TICK_MS), self.editor.document.answer
        ticks, drawn, idle, self._solving = [self.clock()], [], [], 0.0

        def tick():
            is_painted = all(view.is_painted for view in self.editor.display.views.slices)
            if not drawn and is_painted and self.editor.document.answer is not before:
                drawn.append(self.clock())
            ticks.append(self.clock())
            idle[:] = [] if self.panel.busy or not is_painted else [*idle, ticks[-1]]
            if len(idle) > 20:  # Long enough for napari to have drawn the surfaces.
                loop.quit()

        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        action()
        loop.exec()
        timer.stop()
        return (drawn or idle)[0] - ticks[0], self._solving, idle[0] - ticks[0], np.diff(ticks).max()

    def click(self, tool, plane, place):
        view, voxel = self.editor.display.views.slices[plane], voxel_of(self.editor.document.image, place)
        self.run(lambda: (self.editor.choose_tool(tool), self.editor.state.go_to(voxel)))
        point = view.point_of(voxel).toPoint()
        return self.run(lambda: QTest.mouseClick(view, Qt.MouseButton.LeftButton, pos=point))


def session(watch):
    """Each action's name and times. It ends with everything undone."""
    editor, rim = watch.editor, np.add(PLACES["lesion"], (-16, 0, 0))
    yield "A click in a lesion", watch.click(Tool.CLICK, AXIAL, PLACES["lesion"])
    yield "A correcting click, in another plane", watch.click(Tool.CLICK, CORONAL, PLACES["lobe"])
    yield "A not-this click", watch.click(Tool.NOT_THIS, AXIAL, rim)
    yield "A dab of the eraser", watch.click(Tool.ERASE, AXIAL, PLACES["lesion"])
    yield "Undo", watch.run(editor.undo)
    editor.next_object()
    yield "A click in a second object, a kidney", watch.click(Tool.CLICK, AXIAL, PLACES["kidney"])
    while editor.document.can_undo:
        watch.run(editor.undo)
    editor.choose_class(1)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.viewer", description=__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=[512, 512, 300])
    parser.add_argument("--runs", type=int, default=5, help="sessions after the first")
    parser.add_argument("--cpu-time", action="store_true", help="on a busy machine; nothing is published")
    args = parser.parse_args()
    viewer, panel = open_window(Document.of_images([ct_scan(tuple(args.shape))]))
    watch, times = (
        Stopwatch(panel, time.process_time if args.cpu_time else time.perf_counter),
        defaultdict(list),
    )
    watch.run(lambda: None)
    with mock.patch.object(instructions, "segment", partial(watch.solve, instructions.segment)):
        first, *_ = session(watch)
        times["The first click after opening"].append(first[1])
        for _ in range(args.runs):
            for name, each in session(watch):
                times[name].append(each)
    rows = []
    for name, runs in times.items():
        (outline, solver, idle, _), stall = np.median(runs, axis=0), np.max(runs, axis=0)[-1]
        rows.append([name, seconds(outline), f"{solver / outline:.0%}", seconds(idle), seconds(stall)])
    is_standard = args.shape == parser.get_default("shape") and not args.cpu_time
    publish("viewer", table(HEADER, rows), [DOCS / "viewer.md"] * is_standard)
    viewer.close()


if __name__ == "__main__":
    main()
