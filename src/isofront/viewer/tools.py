"""The tools that the left mouse button can be, and what each one is drawn as."""

from dataclasses import dataclass
from enum import Enum
from typing import Literal

from isofront.arrays import Array


class Tool(Enum):
    """Each has a title, a key, the shape that the mouse draws, and a line of help."""

    CLICK = "Click", "C", "point", "Click inside the object. Click again wherever part of it is missing."
    NOT_THIS = "Not this", "X", "point", "Click what was taken in and should not have been."
    BRUSH = (
        "Brush",
        "B",
        "stroke",
        "Paint a stroke inside the object. With Ctrl, paint what is not the object.",
    )
    BOX = "Box", "R", "box", "Drag a box around the object. In 3D, a drag in another view sets its depth."
    DIAMETER = "Diameter", "D", "line", "Drag across the object from edge to edge, where it is widest."
    OUTLINE = "Outline", "O", "loop", "Draw around the object on a few slices. The rest is filled in."
    REMOVE = "Remove", "Q", "stroke", "Rub over a click, a stroke, a box or a diameter to take it away."
    NAVIGATE = "Crosshair", "V", "none", "Click to move the crosshair. In any tool, Shift does the same."
    PAINT = "Paint", "P", "stroke", "Paint the result itself. Exactly these voxels become the chosen object."
    ERASE = "Erase", "E", "stroke", "Erase the result itself. Exactly these voxels become background."
    CUT = "Cut", "K", "loop", "Draw a loop. The part of the chosen object that lies within it is removed."

    def __init__(
        self,
        title: str,
        key: str,
        shape: Literal["none", "point", "stroke", "box", "line", "loop"],
        help: str,
    ) -> None:
        self.title, self.key, self.shape, self.help = title, key, shape, help


EDIT_TOOLS = (Tool.PAINT, Tool.ERASE, Tool.CUT)
PROMPT_TOOLS = tuple(tool for tool in Tool if tool not in EDIT_TOOLS)


@dataclass(frozen=True, eq=False)
class Gesture:
    """One press, drag and release of the left button.

    Attributes
    ----------
    path : Array
        (N, ndim) places in the image's stored voxel indices, all on one slice.
    axis : int | None
        That across which the slice lies. None for a 2D image.
    radius : float
        The brush's, in mm.
    negative : bool
        Whether Ctrl was held.
    """

    tool: Tool
    path: Array
    axis: int | None
    radius: float = 0.0
    negative: bool = False
