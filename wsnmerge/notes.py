"""What a command has to tell beside its numbers."""

from collections.abc import Iterable, Sequence
from typing import Self


class Note(str):
    """A sentence or two. As text it is the fact followed by the advice, which is what the terminal shows."""

    code: str
    """What it is about, for programs. A plugin's plain sentence has none."""
    fact: str
    """What whoever reads the results must know. Empty if it concerns only the scenario's author."""
    advice: str
    """About the scenario's text: what to write, or what was written in vain."""

    def __new__(cls, code: str, fact: str = "", advice: str = "") -> Self:
        note = super().__new__(cls, f"{fact} {advice}".strip())
        note.code, note.fact, note.advice = code, fact, advice
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str, str]]:
        return type(self), self.parts

    @property
    def parts(self) -> tuple[str, str, str]:
        """As JSON keeps it."""
        return self.code, self.fact, self.advice

    @staticmethod
    def of(note: str | Sequence[str]) -> "Note":
        """From a note, its parts, or a plain sentence, all of which is then the fact."""
        if isinstance(note, Note):
            return note
        return Note("", note) if isinstance(note, str) else Note(*note)

    def about(self, subject: str) -> "Note":
        """The same, said of one file or of some strategies."""
        if self.fact:
            return Note(self.code, f"{subject}: {self.fact}", self.advice)
        return Note(self.code, advice=f"{subject}: {self.advice}")


def coded(notes: Iterable[str], code: str) -> list[Note]:
    return [note for note in map(Note.of, notes) if note.code == code]


def for_readers(notes: Iterable[str]) -> list[str]:
    """What a report shows."""
    return [note.fact for note in map(Note.of, notes) if note.fact]


def no_effect(setting: str, reason: str) -> Note:
    """For a setting that is valid but changes nothing. A refusal raises the same words."""
    return Note("no-effect", advice=f"`{setting}` has no effect, since {reason}.")
