"""A file's bytes and text, within the size limit."""

import bz2
import codecs
import gzip
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from math import inf
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias
from unicodedata import normalize
from zipfile import BadZipFile, ZipFile, is_zipfile

from pyarrow import input_stream

from ergode.core.errors import InputError
from ergode.core.options import spell_options

FilePath: TypeAlias = str | PathLike[str]

STANDARD_INPUT = "-"
# Above a hundred million edges with text ids and dates.
MOST_BYTES = 8 * 10**9

PARQUET, FEATHER, ZIP, XLS = b"PAR1", b"ARROW1\0", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
ARROW_STREAM = b"\xff" * 4

_CHUNK = 2**25
# Left to choose among all code pages, the detector takes short Western files for Polish or Urdu.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_PACKERS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (b"\x1f\x8b", gzip.open),
    "bzip2": (b"BZh[1-9]1AY", bz2.open),
    "xz": (b"\xfd7zXZ", lzma.open),
    "Zstandard": (b"\\(\xb5/\xfd", lambda stream: input_stream(stream, "zstd")),
}
# What a zip file holds beside its data.
_ASIDE = re.compile(r"(?i)/$|(^|/)(\.|__MACOSX|readme|licen[cs]e)")
_read: set[tuple[int, ...]] = set()


class Content(NamedTuple):
    """The file `name` as text, or as bytes if its format is binary. `notes` name an odd encoding."""

    name: str
    data: str | bytes
    notes: tuple[str, ...] = ()


def file_name(path: FilePath) -> str:
    """What messages call a file."""
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


def read_bytes(path: FilePath) -> bytes:
    """The content of a file or, for ``-``, of standard input, unpacked if it is an archive of one file."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
    name = file_name(path)
    try:
        if str(path) != STANDARD_INPUT:
            with Path(path).expanduser().open("rb") as file:
                data = _read_file(file, name)
        elif hasattr(sys.stdin, "buffer"):
            data = _read_file(sys.stdin.buffer, name)
        else:
            raise InputError("There is no standard input to read; give the path of a file.")
    except IsADirectoryError:
        raise InputError(f"{name} is a folder; give one file, or save all its parts as one table.") from None
    except OSError as error:
        raise InputError(f"Cannot read {name} ({error.strerror}); check the path.") from None
    for kind, (signature, opener) in _PACKERS.items():
        if re.match(signature, data):
            data = _unpack(data, opener, name, kind)
    if data.startswith(ZIP) and is_zipfile(BytesIO(data)):
        data = _unpack(data, lambda stream: _only_member(stream, name), name, "zip")
    return data


def _only_member(stream: IO[bytes], name: str) -> IO[bytes]:
    """A workbook and NumPy's .npz are zip files too, and stay whole."""
    archive = ZipFile(stream)
    if any(re.fullmatch(r"xl/.*|content\.xml|.*\.npy", part) for part in archive.namelist()):
        stream.seek(0)
        return stream
    if len(parts := [part for part in archive.namelist() if not _ASIDE.search(part)]) != 1:
        raise InputError(
            f"{name} is a zip archive of {len(parts)} files ({', '.join(parts):.120}); "
            "unpack it, and give the one that holds the data."
        )
    return archive.open(parts[0])


def _unpack(data: bytes, opener: Callable[[IO[bytes]], IO[bytes]], name: str, kind: str) -> bytes:
    """Anything large is first measured without being kept, so that a refusal takes no memory."""
    try:
        stream = opener(BytesIO(data))
        size = len(head := stream.read(4 * _CHUNK))
        while piece := stream.read(_CHUNK):
            check_size(size := size + len(piece), f"{name} unpacks to more than")
        return head if size == len(head) else opener(BytesIO(data)).read(size)
    except (OSError, EOFError, RuntimeError, BadZipFile, zlib.error, lzma.LZMAError):
        raise InputError(
            f"{name} is a locked, damaged or incomplete {kind} file; copy or pack it again."
        ) from None


def was_read(path: Path) -> bool:
    """Whether this process has had the file as an input, under any name."""
    return _identity(path.stat()) in _read


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_mtime_ns


def check_size(size: float, subject: str, most: int | None = None) -> None:
    """Refuse `size` bytes if they are too many. `subject` begins the message: "x.csv has"."""
    if size > (most := most or MOST_BYTES):
        raise InputError(
            f"{subject} {size / 1e9:,.1f} GB, and the limit is {most / 1e9:g} GB; "
            "keep only the rows and columns that you need."
        )


def _read_file(file: IO[bytes], name: str) -> bytes:
    with suppress(OSError):
        _read.add(_identity(os.fstat(file.fileno())))
    if file.seekable():
        start = file.tell()
        size = file.seek(0, os.SEEK_END) - start
        file.seek(start)
        check_size(size, f"{name} has")
        if size:
            return file.read()
    # A pipe does not tell its size.
    data = BytesIO()
    while data.write(file.read(_CHUNK)):
        check_size(data.tell(), f"{name} has more than")
    return data.getvalue()


def read_content(path: FilePath, encoding: str | None) -> Content:
    return decode(read_bytes(path), file_name(path), encoding)


def decode(data: bytes, name: str, encoding: str | None = None) -> Content:
    """Text gets plain spaces, line feeds and composed letters, and loses its byte order marks."""
    from charset_normalizer import from_bytes

    if data.startswith((ZIP, XLS, FEATHER, ARROW_STREAM)) or (data.startswith(PARQUET) and b"\0" in data):
        return Content(name, data)
    try:
        if encoding:
            text, used = data.decode(encoding), encoding
        else:
            # Ids need not look like language, so no text is sampled to judge how plausible it is.
            match = from_bytes(
                data,
                steps=1,
                chunk_size=1,
                threshold=inf,
                cp_isolation=_ENCODINGS,
                preemptive_behaviour=False,
            ).best()
            text, used = (str(match), match.encoding) if match is not None else ("\0", "")
    except LookupError:
        example = spell_options(encoding="cp1250")
        raise InputError(f"There is no encoding {encoding!r:.40}; name one as in {example}.") from None
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; name its encoding with "
            f"{spell_options('encoding')}, or save it as CSV in UTF-8."
        )
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = normalize("NFC", text).replace("\ufeff", "").replace("\xa0", " ").removesuffix("\x1a")
    if (used := codecs.lookup(used).name).startswith(("utf-8", "ascii")):
        return Content(name, text)
    note = f"{Path(name).name} was read as {used}"
    if not encoding and used == "cp1252" and (word := re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)):
        note += f", which gives {word[0]!r}; if that is misspelled, give {spell_options('encoding')}"
    return Content(name, text, (f"{note}.",))
