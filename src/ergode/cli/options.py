"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def path(text: str) -> Path:
    """A path as typed. Whether it can be used is checked where the message can name the fix."""
    if not text:
        raise typer.BadParameter("the path is empty")
    try:
        return Path(text).expanduser()
    except RuntimeError:
        # A name that begins with ~ and is nobody's home.
        return Path(text).absolute()


Out = Annotated[
    Path | None,
    typer.Option(parser=path, metavar="DIR", help="Write report.html, summary.json and the tables here."),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="The seed of everything that is random.")]
