"""One account of a result, for the terminal, a notebook and the report."""

from dataclasses import dataclass
from html import escape


@dataclass(frozen=True)
class Summary:
    """A result in words.

    Attributes
    ----------
    title, verdict : str
    facts : tuple of (name, value) pairs of text
    notes : tuple of str
        What a reader should know before relying on the result.
    """

    title: str
    verdict: str
    facts: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        width = max((len(name) for name, _ in self.facts), default=0)
        rows = "\n".join(f"{name:<{width}}  {value}" for name, value in self.facts)
        return "\n\n".join(part for part in (self.title, self.verdict, rows, *self.notes) if part)

    def _repr_html_(self) -> str:
        rows = "".join(f"<tr><th>{escape(name)}</th><td>{escape(value)}</td></tr>" for name, value in self.facts)
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        return f"<h4>{escape(self.title)}</h4><p>{escape(self.verdict)}</p><table>{rows}</table>{notes}"
