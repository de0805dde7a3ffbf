"""Notes: what a user should know beside a result. Each front end words them for itself.

Declare a kind once, and call it with its values:

    POOR_FIT = NoteKind("The sources explain {share:.0%} of the power. Try `elevation=0:90`.")
    notes.append(POOR_FIT(share=0.4))

Backticks name a field of `Settings`, with any value as the command line takes it. A plain string serves as a note
that names no setting and that is told once for each wording.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

Wording = Callable[[str, str], str]  # how a front end names a setting, given its name and a value or ""


class NoteKind(NamedTuple):
    """A run tells each kind once, whatever its numbers; or once for each value of the field named by `each`."""

    template: str
    each: str = ""

    def __call__(self, **values: Any) -> "Note":
        return Note(self, values)


class Note(str):
    """A note, which reads as a string worded for Python.

    Attributes:
        kind: what the note is about.
        values: the numbers and names in it, by name.
    """

    kind: NoteKind
    values: dict[str, Any]

    def __new__(cls, kind: NoteKind, values: dict[str, Any]) -> "Note":
        note = super().__new__(cls, _fill(kind, values, _as_keyword))
        note.kind = kind
        note.values = {name: one.item() if hasattr(one, "item") else one for name, one in values.items()}
        return note

    def __reduce__(self) -> tuple[Any, ...]:
        return Note, (self.kind, self.values)

    @property
    def topic(self) -> tuple[NoteKind, Any]:
        """Equal for notes that say the same but for their numbers."""
        return self.kind, self.values.get(self.kind.each)


_VERBATIM = NoteKind("{text}", each="text")
CLIPPING = NoteKind("Channel {channel} (from 0) clips, which can give false bearings. Lower the gain.", each="channel")


def as_note(note: str) -> Note:
    return note if isinstance(note, Note) else _VERBATIM(text=note)


def distinct(notes: Iterable[str]) -> list[Note]:
    """The first note on each topic, in order."""
    first: dict[Any, Note] = {}
    for note in map(as_note, notes):
        first.setdefault(note.topic, note)
    return list(first.values())


def worded(note: str, wording: Wording) -> str:
    """A note in the words of one front end."""
    return _fill(note.kind, note.values, wording) if isinstance(note, Note) else note


def _fill(kind: NoteKind, values: dict[str, Any], wording: Wording) -> str:
    """Settings are worded before the values go in, so a user's text stays as it is."""
    return re.sub(r"`(\w+)=?([^`]*)`", lambda found: wording(found[1], found[2]), kind.template).format_map(values)


def _as_keyword(name: str, value: str) -> str:
    if ":" in value:
        value = f"({value.replace(':', ', ')})"
    elif value[:1].isalpha():
        value = f'"{value}"'
    return f"`{name}={value}`" if value else f"`{name}`"
