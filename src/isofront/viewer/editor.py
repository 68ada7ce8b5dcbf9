"""The loop of painting and segmenting, for one open document."""

import math
import time
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication

from isofront.api.result import Result
from isofront.arrays import Array
from isofront.errors import InputError
from isofront.image import ClassStyle
from isofront.segmentation import Step
from isofront.viewer.controls import Controls
from isofront.viewer.display import Display
from isofront.viewer.document import Document, same_strokes
from isofront.viewer.jobs import Job, Jobs

SECONDS_BETWEEN_FRAMES = 0.1
PAUSE_AFTER_STROKE_MS = 200
WITHOUT_STROKES = "This result used no strokes. To guide it, paint every class and press Segment."


class Editor:
    def __init__(self, viewer: Any, document: Document, controls: Controls, jobs: Jobs) -> None:
        self.document, self._controls, self._jobs = document, controls, jobs
        self.display = Display(viewer, document, controls, jobs)
        self._run: Job | None = None
        self._then: Callable[[], object] | None = None
        self._tried_strokes = document.painted()
        self._pause = QTimer(singleShot=True, interval=PAUSE_AFTER_STROKE_MS)
        self._pause.timeout.connect(self._follow_strokes)
        strokes = self.display.stage.strokes
        # Undo and redo announce themselves only as a redrawing.
        self._stroke_events = [strokes.events.paint, strokes.events.set_data]
        for event in self._stroke_events:
            event.connect(self._wait_for_pause)
        strokes.events.selected_label.connect(self._follow_brush)
        self._show_result()
        self.display.stage.paint_with(next((number for number in document.styles if number), 1))
        self._follow_brush()
        if document.result is not None:
            controls.form.show_model(document.result.model)
            controls.form.class_count.setValue(document.result.problem.classes or 1)
            self.display.go_to_result(document.result)

    def close(self) -> None:
        self._drop_run()
        self._pause.stop()
        for event in self._stroke_events:
            event.disconnect(self._wait_for_pause)
        self.display.stage.strokes.events.selected_label.disconnect(self._follow_brush)
        self.display.close()

    @property
    def running(self) -> bool:
        return self._run is not None

    @property
    def waiting(self) -> bool:
        """Whether a change of the strokes has yet to be looked at."""
        return self._pause.isActive()

    def segment(self, then: Callable[[], object] | None = None) -> None:
        """Start a run with the strokes and the form as they are, in place of any that is under way.

        `then` is called once there is a result, even if that comes from a run that took this one's place.
        """
        document, form = self.document, self._controls.form
        self._tried_strokes = strokes = document.painted()
        model, classes, started = form.model(), form.classes(), time.perf_counter()

        def work(job: Job) -> Result:
            result = document.segment(strokes, model, classes, self._reporter(job))
            _ = result.labels, result.volumes  # Made here, so that the window need not wait for them.
            return result

        def done(result: Result) -> None:
            then, self._then, self._run = self._then, None, None
            document.take_result(result)
            self._show_result()
            how = "" if result.seeds is not None else f" {WITHOUT_STROKES}"
            self._controls.say(f"Done in {time.perf_counter() - started:.1f} s.{how}", *result.warnings)
            if then is not None:
                then()

        self._drop_run()
        self._then = then or self._then
        first = "" if document.result else " The first run after installing also compiles."
        self._controls.say(f"Segmenting.{first}")
        self._run = self._jobs.start(work, done)

    def stop(self) -> None:
        """End the run that is under way, if any, and show the last finished result again."""
        self._then = None
        if self.running:
            self._drop_run()
            self._show_result()

    def choose_class(self, number: int) -> None:
        if number:
            self.display.stage.paint_with(number)
        self._follow_brush()

    def add_class(self) -> None:
        self.choose_class(max(self.document.styles, default=0) + 1)

    def restyle(self, number: int, style: ClassStyle) -> None:
        self.document.chosen[number] = style
        self._show_classes()
        self.display.list_overlays()

    def _reporter(self, job: Job) -> Callable[[Step], None]:
        """Frames take a bounded share of the time however slowly they draw, and a quick run has none."""
        next_frame = time.perf_counter() + SECONDS_BETWEEN_FRAMES

        def report(step: Step) -> None:
            nonlocal next_frame
            job.check()
            if (now := time.perf_counter()) >= next_frame:
                next_frame = math.inf
                job.tell(show, step, step.labels().copy(), now)

        def show(step: Step, labels: Array, since: float) -> None:
            nonlocal next_frame
            self._show_step(step, labels)
            now = time.perf_counter()
            next_frame = now + max(SECONDS_BETWEEN_FRAMES, 3 * (now - since))

        return report

    def _show_step(self, step: Step, labels: Array) -> None:
        # The background is left clear. Until the result names it, the class in a corner is a fair guess.
        self.display.stage.show_labels(labels, step.box, int(labels.flat[0]))
        self._controls.progress.setValue(round(100 * step.done))
        self._controls.say(f"{step.stage[:1].upper()}{step.stage[1:]}…")

    def _drop_run(self) -> None:
        if self._run is not None:
            self._run.stopped, self._run = True, None

    def _show_result(self) -> None:
        self._controls.progress.reset()
        self._show_classes()
        self.display.show_result()
        self._controls.chart.show_subject(self.document.styled_result())

    def _show_classes(self) -> None:
        result, styles = self.document.result, self.document.styles
        volumes, unit = ({}, "") if result is None else (result.volumes, result.volume_unit)
        self._controls.classes.show_classes(styles, volumes, unit)
        self._controls.classes.show_chosen(self.display.stage.strokes.selected_label)
        self.display.stage.show_styles(styles)

    def _follow_brush(self, _: object = None) -> None:
        """A number picked in napari's own controls becomes a class too."""
        number = int(self.display.stage.strokes.selected_label)
        if number and number not in self.document.styles:
            self.restyle(number, ClassStyle(""))
        self._controls.classes.show_chosen(number)

    def _wait_for_pause(self, _: object = None) -> None:
        self._pause.start()

    def _follow_strokes(self) -> None:
        result = self.document.result
        if result is None or result.seeds is None or not self._controls.follow_strokes.isChecked():
            return
        if QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            self._pause.start()
        elif (strokes := self.document.painted()) is not None and not same_strokes(
            strokes, self._tried_strokes
        ):
            try:
                self.segment()
            except InputError as error:
                self._controls.say("", str(error))
