"""Ctrl-C and SIGTERM, which Python would lose in a finaliser, or delay in a long call into compiled code."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory
from threading import Event, Lock, Thread, Timer
from time import sleep

INTERRUPTED = 128 + signal.SIGINT
writing = Lock()
"""Held while results are written. Elsewhere Ctrl-C may end the process without unwinding."""

# Seconds that the work gets to stop by itself.
_GRACE = 0.4
_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_saying, _said = Lock(), Event()
_scratch: set[str] = set()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder that is removed even if the process ends without unwinding."""
    with TemporaryDirectory(prefix="ergode-") as folder:
        _scratch.add(folder)
        try:
            yield Path(folder)
        finally:
            _scratch.discard(folder)


def watch_ctrl_c() -> list[int]:
    """Make sure that Ctrl-C or a request to end stops the process cleanly. Returns the signals received."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def send_again(lost: "sys.UnraisableHookArgs") -> None:
        # Python drops an exception inside a finaliser or a C callback, and Numba's compiler runs many.
        if lost.exc_type is KeyboardInterrupt:
            Timer(0.02, signal.raise_signal, received[:1] or [signal.SIGINT]).start()
        elif not received:
            sys.__unraisablehook__(lost)

    # A signal that is ignored, as under nohup, stays so.
    if watched := [n for n in _STOPS if signal.getsignal(n) in (signal.default_int_handler, signal.SIG_DFL)]:
        for number in watched:
            signal.signal(number, interrupt)
        sys.unraisablehook = send_again
        # Python raises KeyboardInterrupt only between calls, but tells a socket of the signal at once.
        listener, bell = socket.socketpair()
        bell.setblocking(False)
        signal.set_wakeup_fd(bell.detach(), warn_on_full_buffer=False)
        Thread(target=_abandon_on_ctrl_c, args=[listener], daemon=True).start()
    return received


def say_interrupted() -> None:
    """Once only. The thread that comes second waits, or it could end the process before the line is out."""
    with _saying:
        if not _said.is_set():
            # On a terminal, wipe the line of progress and show the cursor again.
            with suppress(OSError):
                os.write(2, b"\r\x1b[K\x1b[?25h" * os.isatty(2) + b"ergode: Interrupted.\n")
            _said.set()


def _abandon_on_ctrl_c(listener: socket.socket) -> None:
    """End the process if it outlasts Ctrl-C, in a long call or while it waits at exit for other threads."""
    while numbers := listener.recv(64):
        if stops := [number for number in numbers if number in _STOPS]:
            sleep(_GRACE)
            with writing:
                for folder in _scratch.copy():
                    rmtree(folder, ignore_errors=True)
                say_interrupted()
                os._exit(128 + stops[0])
