"""The method and its settings, as a form made from the model's fields."""

from typing import Any

from qtpy.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QVBoxLayout, QWidget
from superqt import QCollapsible

from isofront.io.limits import MAX_CLASSES
from isofront.models import METHODS, model_class
from isofront.models.base import Model
from isofront.settings import Setting, settings_of

WORDS: dict[object, str] = {None: "automatic", True: "yes", False: "no"}


class MethodForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.method = QComboBox()
        self.method.addItems(METHODS)
        self.class_count = QSpinBox(minimum=1, maximum=MAX_CLASSES)
        self.class_count.setSpecialValueText("automatic")
        self.class_count.setToolTip("How many classes to find by intensity where there is no prompt.")
        self.editors: dict[str, QWidget] = {}
        self.advanced = QCollapsible("Advanced settings")
        self._basic_rows, self._advanced_rows, folded = QFormLayout(), QFormLayout(), QWidget()
        self._advanced_rows.setContentsMargins(0, 0, 0, 0)
        folded.setLayout(self._advanced_rows)
        self.advanced.addWidget(folded)
        self._basic_rows.addRow("Method", self.method)
        self._basic_rows.addRow("Classes without prompts", self.class_count)
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(self._basic_rows)
        column.addWidget(self.advanced)
        self.method.textActivated.connect(lambda name: self.show_model(model_class(name)()))
        self.show_model(model_class(METHODS[0])())

    def model(self) -> Model:
        """The model as filled in. It raises `InputError` for a value that it cannot take."""
        return self._kind(**{each.name: _value(self.editors[each.name], each) for each in self._settings})

    def classes(self) -> int | None:
        return self.class_count.value() if self.class_count.value() > 1 else None

    def show_model(self, model: Model) -> None:
        self._kind, self._settings = type(model), settings_of(type(model))
        self.method.setCurrentText(model.name)
        for rows, kept in ((self._basic_rows, 2), (self._advanced_rows, 0)):
            while rows.rowCount() > kept:
                rows.removeRow(kept)
        self.editors = {each.name: _editor(each, getattr(model, each.name)) for each in self._settings}
        for each in self._settings:
            self.editors[each.name].setToolTip(f"<p>{each.about.help}</p>")
            rows = self._advanced_rows if each.about.advanced else self._basic_rows
            rows.addRow(each.name.replace("_", " ").capitalize(), self.editors[each.name])
        self.advanced.setVisible(self._advanced_rows.rowCount() > 0)


def _editor(setting: Setting, value: Any) -> QWidget:
    if setting.kind is bool and setting.default is not None:
        box = QCheckBox()
        box.setChecked(value)
        return box
    if setting.kind in (bool, str):
        choices = QComboBox()
        for choice in [None] * (setting.default is None) + list(setting.about.choices or (True, False)):
            choices.addItem(WORDS.get(choice, str(choice)), choice)
        choices.setCurrentIndex(max(choices.findData(value), 0))
        return choices
    hint = "automatic" if setting.default is None else str(setting.default)
    return QLineEdit("" if value is None else str(value), placeholderText=hint)


def _value(editor: QWidget, setting: Setting) -> Any:
    if isinstance(editor, QCheckBox):
        return editor.isChecked()
    if isinstance(editor, QComboBox):
        return editor.currentData()
    text = editor.property("text").strip()
    try:
        return setting.kind(text) if text else setting.default
    except ValueError:
        return text  # The model refuses it, and says what it takes.
