"""Turns the fields of `Settings` into options."""

import dataclasses
import functools
import typing
from collections.abc import Callable
from typing import Any

import click
from click.core import ParameterSource

from doa_sbl.estimation.methods import FINDERS
from doa_sbl.model.destinations import Destinations
from doa_sbl.model.settings import Range, Settings, flag_of
from doa_sbl.model.typed import from_text, kind_of

_NAMES: dict[Any, str] = {Range: "LOW:HIGH", tuple[int, ...]: "N,N,...", int: "integer", str: "text"}


class Numbers(click.ParamType):
    """Numbers with commas between them."""

    def __init__(self, kind: type = float) -> None:
        self.kind, self.name = kind, "N,N,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Any, ...]:
        try:
            return value if isinstance(value, tuple) else tuple(self.kind(part) for part in value.split(",") if part)
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers, such as 1,5.", param, ctx)


class _Typed(click.ParamType):
    """A setting's value, read as the window and settings files read it."""

    def __init__(self, setting: str) -> None:
        kind = kind_of(setting)
        self._setting, self.name = setting, _NAMES.get(kind) or kind.__name__

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return from_text(self._setting, value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(f"{error}.", param, ctx)


def with_settings(*groups: type, without: tuple[str, ...] = ()) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command the options of these groups of `Settings`, or of all, and pass them to it as `settings`.

    `without` names fields for whose flags the command has options of its own.
    """
    fields = [field for group in groups or [Settings] for field in dataclasses.fields(group)]
    fields = [field for field in fields if field.name not in without]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def run(settings_file: str | None, **values: Any) -> Any:
            source = click.get_current_context().get_parameter_source
            given = {field.name: values.pop(field.name) for field in fields}
            changes = {name: value for name, value in given.items() if source(name) != ParameterSource.DEFAULT}
            return command(settings=dataclasses.replace(_load(settings_file), **changes), **values)

        text = "Start from saved settings; other options override them."
        decorated = click.option("--settings", "settings_file", metavar="FILE", help=text)(run)
        for field in reversed(fields):
            decorated = _option(field)(decorated)
        return decorated

    return decorate


def with_destinations(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the options that say where rows go, and pass them to it as `to`."""
    fields = dataclasses.fields(Destinations)

    @functools.wraps(command)
    def run(settings: Settings, **values: Any) -> Any:
        to = Destinations(**{field.name: values.pop(field.name) for field in fields})
        to.check_heading(settings.heading)
        return command(settings=settings, to=to, **values)

    for field in reversed(fields):
        run = click.option(flag_of(field), metavar=field.metadata["metavar"], help=field.metadata["help"])(run)
    return run


def _load(path: str | None) -> Settings:
    if path is None:
        return Settings()
    from doa_sbl.files.settings_file import load_settings

    return load_settings(path)


def _option(field: dataclasses.Field[Any]) -> Any:
    flag = flag_of(field)
    kind = kind_of(field.name)
    shared = {"help": field.metadata["help"], "default": field.default}
    if kind is bool:
        return click.option(
            flag if field.default is False else f"{flag}/--no-{flag[2:]}", field.name, is_flag=True, **shared
        )
    is_choice = field.name == "method" or typing.get_origin(kind) is typing.Literal
    return click.option(
        flag,
        field.name,
        type=click.Choice(typing.get_args(kind) or FINDERS, case_sensitive=False) if is_choice else _Typed(field.name),
        metavar=field.metadata["metavar"],
        show_default=bool(field.default),
        **shared,
    )
