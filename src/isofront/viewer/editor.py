"""The loop of prompting, answering and editing, for one open document."""

import math
import time
from collections.abc import Callable
from typing import Any

from isofront.edits import Edit
from isofront.errors import InputError
from isofront.image import ClassStyle
from isofront.measure.volumes import volume_unit, voxel_volume
from isofront.segmentation import Step
from isofront.viewer.controls import Controls
from isofront.viewer.display import Display
from isofront.viewer.document import Document
from isofront.viewer.instructions import Answer, answer
from isofront.viewer.overlay import ClassOverlay
from isofront.viewer.tools import EDIT_TOOLS, Gesture, Tool
from isofront.viewer.worker import Ticket, Worker

SPECK_VOXELS = 10
SECONDS_BEFORE_FRAMES = 1.0
SECONDS_BETWEEN_FRAMES = 0.1


class Editor:
    def __init__(self, viewer: Any, document: Document, controls: Controls, worker: Worker) -> None:
        self.document, self._controls, self._worker = document, controls, worker
        self.display = Display(viewer, document, controls, worker)
        self.state = self.display.state
        self._run: Ticket | None = None
        self._then: Callable[[], object] | None = None
        self.state.label, self.state.brush_width = next(iter(document.styles)), controls.brush_width.value()
        controls.min_volume.setSuffix(f" {volume_unit(document.image)}")
        controls.min_volume.setValue(float(f"{SPECK_VOXELS * voxel_volume(document.image):.1g}"))
        controls.margin.setSuffix(" mm" if document.image.calibrated else " pixels")
        controls.one_slice.setVisible(len(document.image.shape) == 3)
        self.choose_tool(Tool.CLICK)
        if document.answer is not None:
            controls.form.show_model(document.answer.result.model)
            controls.form.class_count.setValue(document.answer.classes or 1)
            self.display.go_to_result(document.answer.result)
        self.display.show_result("" if document.answer is None else "Click where the result is wrong.")

    def close(self) -> None:
        self._drop_run()
        self.display.close()

    @property
    def running(self) -> bool:
        return self._run is not None

    def choose_tool(self, tool: Tool) -> None:
        if tool in EDIT_TOOLS and self.document.result is None:
            raise InputError(f"{tool.title} changes a result. Click inside an object first.")
        self.state.tool = tool
        self._controls.tools[tool].setChecked(True)
        self._controls.tool_help.setText(tool.help)
        self.state.moved.emit()

    def choose_class(self, number: int) -> None:
        self.state.label = number
        self._controls.classes.show_chosen(number)

    def next_object(self) -> None:
        self.state.label = self.document.next_object(self.state.label)
        if self.state.tool in (Tool.NOT_THIS, Tool.REMOVE, Tool.NAVIGATE, Tool.ERASE, Tool.CUT):
            self.choose_tool(Tool.CLICK)
        self.display.show_instructions()

    def restyle(self, number: int, style: ClassStyle) -> None:
        self.document.chosen[number] = style
        self.display.show_instructions()
        self.display.list_overlays()

    def set_brush_width(self, width: int) -> None:
        self.state.brush_width = width
        self.state.moved.emit()

    def toggle_overlays(self) -> None:
        self.state.overlays_hidden = not self.state.overlays_hidden
        self.state.changed.emit()

    def take_gesture(self, gesture: Gesture) -> None:
        state, before = self.state, self.document.instructions
        if gesture.tool.shape == "point" and not state.holds(gesture.path[0]):
            return
        self.document.take_gesture(gesture, state.label, all_slices=not self._controls.one_slice.isChecked())
        if state.label != self.document.background:
            self.document.objects.add(state.label)
        if gesture.tool.shape == "point":
            state.go_to(gesture.path[0])
        elif gesture.tool in (Tool.BOX, Tool.DIAMETER, Tool.OUTLINE):
            state.go_to((gesture.path.min(axis=0) + gesture.path.max(axis=0)) / 2)
        state.overlays_hidden = False
        if self.document.instructions is not before:
            self.follow(even_if_paused=gesture.tool in EDIT_TOOLS)

    def edit_class(self, make: Callable[[int], Edit]) -> None:
        """Add an edit of the chosen class."""
        if self.state.label == self.document.background:
            raise InputError("Choose the object to edit in the table first.")
        self.change(edits=(*self.document.instructions.edits, make(self.state.label)))

    def change(self, **changes: Any) -> None:
        self.document.change(**changes)
        self.follow(even_if_paused=True)

    def undo(self) -> None:
        self.document.undo()
        self._after_travel()

    def redo(self) -> None:
        self.document.redo()
        self._after_travel()

    def follow(self, *, even_if_paused: bool = False) -> None:
        """Show the instructions, and answer them unless that is done already or the user has paused it."""
        document = self.document
        self.display.show_instructions()
        if not document.instructions.can_be_answered:
            self._drop_run()
            self.display.show_result(
                "Now click inside the object." if document.instructions.prompts.labels else ""
            )
        elif document.answer is not None and document.answer.instructions is document.instructions:
            self._drop_run()
            self.display.show_result("")
        elif even_if_paused or self._controls.follow_prompts.isChecked():
            self._start()
        else:
            self._controls.say("Press Segment to update the result.")

    def segment(self, then: Callable[[], object] | None = None) -> None:
        """Answer with the method as the form has it. With no prompt, divide the image by intensity.

        `then` is called once there is a result, even if that comes from a run that took this one's place.
        """
        form, made, instructions = self._controls.form, self.document.answer, self.document.instructions
        model = form.model()  # A setting that is refused changes nothing.
        is_current = (
            made is not None
            and made.instructions is instructions
            and made.is_solved_for(instructions, model, form.classes())
        )
        if then is not None and is_current and not self.running:
            then()
            return
        if not instructions.can_be_answered:
            if instructions.prompts.labels:
                raise InputError("Only the background is marked. Click inside the object too.")
            self.document.change(by_intensity=True)
        self._then = then or self._then
        self._start()

    def stop(self) -> None:
        """End the run that is under way, if any, and show the last finished result again."""
        self._then = None
        if self.running:
            self._drop_run()
            if self.document.answer is None and self.document.instructions.by_intensity:
                self.document.change(by_intensity=False)
            self.display.show_result(None)

    def _after_travel(self) -> None:
        self._drop_run()
        if self.state.label not in self.document.styles:
            self.state.label = next(iter(self.document.styles))
        self.display.show_result("")
        if (
            self.document.answer is None
            or self.document.answer.instructions is not self.document.instructions
        ):
            self.follow()

    def _start(self) -> None:
        document, form, started = self.document, self._controls.form, time.perf_counter()
        asked = document.instructions, form.model(), form.classes(), dict(document.arguments), document.answer

        def work(ticket: Ticket) -> Answer:
            made = answer(*asked, self._reporter(ticket))
            _ = made.result.foreground, made.unedited.foreground
            return made

        def done(made: Answer) -> None:
            then, self._then, self._run, document.answer = self._then, None, None, made
            if self.state.label == document.background and not made.instructions.prompts.labels:
                self.state.label = next(iter(document.styles))
            count = len(made.instructions.edits)
            edits = f" {count} final edit{'s' * (count > 1)} on top." if count else ""
            self.display.show_result(
                None if then else f"Done in {time.perf_counter() - started:.1f} s.{edits}"
            )
            if then is not None:
                then()

        self._drop_run()
        self.display.drop_measuring()
        first = "" if document.answer else " The first run after installing also compiles."
        self._controls.say(f"Segmenting.{first}")
        self._run = self._worker.start(work, done)

    def _reporter(self, ticket: Ticket) -> Callable[[Step], None]:
        """Frames take a bounded share of the time however slowly they draw, and a quick run has none."""
        next_frame = time.perf_counter() + SECONDS_BEFORE_FRAMES

        def report(step: Step) -> None:
            nonlocal next_frame
            ticket.check()
            if (now := time.perf_counter()) >= next_frame:
                next_frame = math.inf
                ticket.tell(show, step, ClassOverlay.of_labels(step.labels().copy(), step.box), now)

        def show(step: Step, overlay: ClassOverlay, since: float) -> None:
            nonlocal next_frame
            self.display.show_step(overlay)
            self._controls.progress.setValue(round(100 * step.done))
            self._controls.say(f"{step.stage[:1].upper()}{step.stage[1:]}…")
            now = time.perf_counter()
            next_frame = now + max(SECONDS_BETWEEN_FRAMES, 3 * (now - since))

        return report

    def _drop_run(self) -> None:
        if self._run is not None:
            self._run.stopped, self._run = True, None
