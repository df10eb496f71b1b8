"""A control for every parameter, made from its declaration in ``settings.py``."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import groupby
from math import floor, log10
from typing import Any

import viser

from apg_ros.files.document import parse_yaml
from apg_ros.settings import PARAMETERS, Parameter
from apg_ros.viewer.commands import Commands, paragraph, set_value
from apg_ros.viewer.palette import GREY
from apg_ros.viewer.system import System

DECIMALS = 6
UNSET = "(none)"  # a dropdown's word for the empty text
HOW = "A change counts once you press Enter or Apply. A faded one cannot be made from here."


class TuningPanel:
    """Each group is a form, so that a half-typed number never reaches the arm."""

    def __init__(self, gui: viser.GuiApi, system: System, commands: Commands) -> None:
        self._system = system
        self._controls: dict[str, viser.GuiInputHandle[Any]] = {}
        self._values: Mapping[str, Any] = {}  # the system's, as last shown
        gui.add_html(paragraph(HOW, f"color:{GREY}"))
        for group, members in groupby(PARAMETERS.values(), lambda parameter: parameter.group):
            names = []
            with gui.add_form(group, expand_by_default=False) as form:
                for parameter in members:
                    names.append(parameter.name)
                    self._controls[parameter.name] = _add_control(gui, parameter)
                    gui.add_html(paragraph(_meaning(parameter), f"color:{GREY};font-size:11.5px"))
                gui.add_button("Apply", visible=system.controlled).on_click(partial(_submit, form))
            form.on_submit(partial(self._on_submit, commands, names))

    def refresh(self, values: Mapping[str, Any]) -> None:
        """A control is only written when the system's value changes, or it would undo what is being typed."""
        before = self._values
        self._values = values
        for name, control in self._controls.items():
            control.disabled = name not in values or not self._system.controlled
            if name in values and values[name] != before.get(name):
                set_value(control, _shown(PARAMETERS[name], values[name]))

    def _on_submit(self, commands: Commands, names: Sequence[str], _: object) -> None:
        in_force = {name: _shown(PARAMETERS[name], self._values[name]) for name in names if name in self._values}
        edited = [name for name, shown in in_force.items() if self._controls[name].value != shown]
        if edited and not commands.run(self._apply, edited):
            for name in edited:
                set_value(self._controls[name], in_force[name])

    def _apply(self, names: Sequence[str]) -> None:
        self._system.set_parameters({name: _meant(PARAMETERS[name], self._controls[name].value) for name in names})


def _submit(form: viser.GuiFormHandle, _: object) -> None:
    form.submit()


def _add_control(gui: viser.GuiApi, parameter: Parameter) -> viser.GuiInputHandle[Any]:
    label = parameter.name.partition(".")[2]
    value = _shown(parameter, parameter.value)
    match value:
        case bool():
            return gui.add_checkbox(label, value)
        case int():
            return gui.add_number(label, value, min=int(parameter.low), max=int(parameter.high), step=1)
        case float():
            step = 10.0 ** (floor(log10(abs(value) or parameter.high / 10 or 1)) - 1)
            number = gui.add_number(label, value, min=float(parameter.low), max=float(parameter.high), step=step)
            number.precision = DECIMALS
            return number
    if parameter.choices:
        return gui.add_dropdown(label, [choice or UNSET for choice in parameter.choices], initial_value=value)
    return gui.add_text(label, value)


def _meaning(parameter: Parameter) -> str:
    span = f" From {parameter.low:g} to {parameter.high:g} {parameter.unit}".rstrip() + "." if parameter.high else ""
    return f"{parameter.description}{span} Default: {json.dumps(parameter.value)}."


def _shown(parameter: Parameter, value: Any) -> Any:
    """A value as its control holds it."""
    if isinstance(parameter.value, tuple):
        return json.dumps([round(float(number), DECIMALS) for number in value])
    return (value or UNSET) if parameter.choices else type(parameter.value)(value)


def _meant(parameter: Parameter, shown: Any) -> Any:
    """The reverse of ``_shown``."""
    if isinstance(parameter.value, tuple):
        return parse_yaml(shown, parameter.name)
    return "" if parameter.choices and shown == UNSET else shown
