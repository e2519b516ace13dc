"""The ``ergode`` command. Its modules import the library only when a command runs, so help is quick."""

import gc
import signal
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import Annotated

import typer

from ergode.cli.chain.command import chain
from ergode.cli.curve.command import curve
from ergode.cli.demo.command import demo
from ergode.cli.diffusion.command import diffusion
from ergode.cli.forecast.command import forecast
from ergode.cli.interrupts import INTERRUPTED, say_interrupted, watch_ctrl_c
from ergode.cli.network.command import network
from ergode.cli.ranks.command import ranks
from ergode.cli.select.command import select
from ergode.cli.terminal import as_flags, complain
from ergode.core.errors import InputError
from ergode.core.options import options_spelled_by

MISTAKE = 2

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(network)
app.command()(forecast)
app.command()(curve)
app.command()(diffusion)
app.command()(chain)
app.command()(ranks)
app.command()(select)
app.command()(demo)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("ergode", version("ergode"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Statistics for data that arrive one after another. Try: ergode demo --out ergode-demo"""


def run(arguments: Sequence[str] | None) -> int:
    """Run a command line and return its exit status.

    With None, Typer takes those of the process, and on Windows expands their wildcards.
    """
    given = None if arguments is None and sys.argv[1:] else list(arguments or ["--help"])
    try:
        command = typer.main.get_command(app)
        with options_spelled_by(as_flags):
            return command.main(given, "ergode", standalone_mode=False) or 0
    except InputError as error:
        complain(str(error))
    except MemoryError:
        complain("There is not enough memory for this input; close other programs or use a larger machine.")
        return 1
    except Exception as error:
        # Typer's usage errors have no public base class that all of its versions share.
        if not hasattr(error, "format_message"):
            raise
        name = getattr(getattr(error, "ctx", None), "command_path", "ergode")
        message = " ".join(error.format_message().replace("Value error, ", "").split())
        complain(f"{message}{'.' * (message[-1] not in '.?')} See '{name} --help'.")
    return MISTAKE


def main() -> None:
    """The entry point: `run`, with the settings that belong to the whole process."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interruptions = watch_ctrl_c()
    # Imports make many lasting objects, and searching them for cycles would slow a short run.
    gc.set_threshold(200_000)
    try:
        status = run(None)
    except BaseException:
        # Arrow, Numba and imports each turn Ctrl-C into an error of their own.
        if not interruptions:
            raise
        status = INTERRUPTED
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if status == INTERRUPTED:
        say_interrupted()
        status = 128 + interruptions[0] if interruptions else status
    gc.freeze()
    sys.exit(status)
