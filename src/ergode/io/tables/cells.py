"""What a cell holds, and reading text as numbers, strictly: every cell is read or the column is refused."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.types import Ints

TEXT = pa.large_string()
# A column: Arrow's text, or NumPy's numbers, datetime64, or objects that are text and floats.
Cells: TypeAlias = "NDArray[Any] | pa.Array"

_NOT_AVAILABLE = "NA", "N/A", "n/a", "#N/A", "<NA>"
MISSING = frozenset(("", ".", *_NOT_AVAILABLE, "NaN", "nan", "NAN", "NaT", "NULL", "null", "None"))

QUARTER = re.compile(r"(\d{4})[-: ]?[Qq]([1-4])")
SPELLED_DATE = re.compile(
    r"(?i)(\d\d?[- ][a-z]{3,9}\.?|[a-z]{3,9}\.? \d\d?,?)[- ]\d\d+([ T,]+\d\d?:\d\d[\d:.]*( ?[ap]m)?)?"
)
DATED = r"(?i)\d{4}-\d\d-\d\d.*|\d+/\d+/\d+.*|\d\d?[-.]\d\d?[-.]\d{4}.*"
DATE = re.compile(
    rf"{DATED}|\d{{4}}[-/](0[1-9]|1[0-2])|\d+\.\d\d?\.\d\d(\d\d)?( .*)?|\d\d-\d\d-\d\d|{QUARTER.pattern}"
    r"|(\w+,? )?(\d+\w*\W+)?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+\d.*\d.*"
)

_SPACING, _CURRENCY = " '’\u202f", "[$€£¥]"
_DIGITS = rf"(\d[\d{_SPACING}]*([.,]\d{{3}})*([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?"
# Spreadsheets save numbers as they show them: $1.50, 12 %, and (3.00) for a negative one.
NUMBER = re.compile(rf"(?i)[-+−(]?({_CURRENCY} ?-?)?({_DIGITS}|inf(inity)?) ?(%|{_CURRENCY})?[-)]?")
_VALUE = re.compile(r"[-+−]?[.,]?\d[-+\d.,:/ eETZ]*([AaPp][Mm]|UTC)?")
_UNCLEAR = r"[-+−]?[1-9]\d{0,2}[.,]\d{3}"


def is_value(cell: str) -> bool:
    """Whether a cell is a plain number, date or clock time."""
    return _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number, nor a date, nor missing."""
    return cell not in MISSING and not any(p.fullmatch(cell) for p in (_VALUE, NUMBER, QUARTER, SPELLED_DATE))


def shown(cell: Any) -> str:
    """A cell of any type as text, for names, labels and messages. The number 7 is "7"."""
    if type(cell) is bytes:
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell)) if cell.is_integer() and abs(cell) < 1e18 else str(cell)
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{int(minutes // 60)}:{int(minutes % 60):02}:{seconds:06.3f}".removesuffix(".000")
    return "" if cell is None else str(cell)


def arrow_buffer(data: bytes) -> pa.Buffer:
    """A copy that Arrow owns. Its threads can abort a process that ends while they hold Python's memory."""
    (stream := pa.BufferOutputStream()).write(data)
    return stream.getvalue()


def as_text(cells: Any) -> pa.Array:
    if isinstance(cells, np.ndarray):
        cells = pa.array(cells).cast(TEXT) if cells.dtype.kind in "iu" else cells.tolist()
    return cells if isinstance(cells, pa.Array) else pa.array(map(shown, cells), TEXT)


def is_missing(text: pa.Array) -> pa.Array:
    return pc.is_in(text, pa.array(MISSING, TEXT))


def encode(*columns: Cells) -> tuple[list[str], list[Ints]]:
    """The distinct texts of all the columns, and each column as positions among them."""
    parts = pa.chunked_array(list(map(as_text, columns))).dictionary_encode().chunks
    encoded = pa.concat_arrays(parts or [as_text([]).dictionary_encode()])
    return encoded.dictionary.tolist(), np.split(encoded.indices.to_numpy().copy(), len(columns))


def cast(text: pa.Array, kind: pa.DataType) -> NDArray[Any] | None:
    """The whole column at once, if each cell is missing or in the plain spelling of that `kind`."""
    try:
        # Arrow goes on after a failure, slowly, so the first rows are tried first.
        pc.if_else(is_missing(text[:100]), None, text[:100]).cast(kind)
        try:
            values = text.cast(kind)
        except pa.ArrowInvalid:
            values = pc.if_else(is_missing(text), None, text).cast(kind)
    except pa.ArrowInvalid:
        return None
    return values.to_numpy(zero_copy_only=False, writable=True)


def one_spelling(ids: list[str], name: str) -> list[str]:
    """Ids with their accents composed, and R's 1e+05 among whole numbers as 100000. Refuses other twins."""
    if not (joined := "\n".join(ids)).isascii():
        ids = [normalize("NFC", text) for text in ids]
    floats = r"(?m)^(?:-?\d+\.0+|\d(?:\.\d+)?[eE]\+\d\d)$"
    found = re.findall(floats, joined) if ".0" in joined or "+" in joined else []
    whole = {text: str(int(Decimal(text))) for text in found if Decimal(text) == Decimal(text).to_integral()}
    if whole and all(text.isdecimal() or text in whole for text in ids):
        if lost := [text for text in whole if re.search(r"\.\d+E|e\+(1[5-9]|[2-9])", text)]:
            raise InputError(f"The id {min(lost)} in {name} has lost digits; save the ids as text.")
        ids = [whole.pop(text) if "e" in text else text for text in ids]
    if twins := set(whole.values()).intersection(ids if whole else ()):
        text = min(text for text in whole if whole[text] in twins)
        raise InputError(f"{name} writes one id as {text} and another as {whole[text]}; write them one way.")
    return ids


def faulty(cell: str, label: str, fault: str) -> InputError:
    return InputError(f"The value {cell!r:.60} in {label} {fault}; mend it or remove its row.")


def proven_marks(cells: Iterable[str]) -> list[str]:
    """The marks that some cell proves to be decimal, as 0,5 and 1,234.5 do and 1,234 does not."""
    text = "\n".join(cell for cell in cells if "." in cell or "," in cell)
    last = r"(?m)^(?!{unclear}$)[-+−]?[\d{spacing}{other}]*[{mark}]\d+([eE][-+]?\d+)?$"
    proof = last + r"|^[-+−]?\d{{1,3}}([{other}]\d{{3}}){{2,}}$"
    return [
        mark
        for mark, other in (",.", ".,")
        if re.search(proof.format(unclear=_UNCLEAR, spacing=_SPACING, mark=mark, other=other), text)
    ]


def cast_numbers(text: pa.Array, marks: str) -> NDArray[Any] | None:
    """`cast` to floats, unless a cell has a point that may separate thousands."""
    if "," in marks and pc.match_substring(text, ".").true_count:
        return None
    return cast(pc.replace_substring(text, ",", ".") if marks == "," else text, pa.float64())


def read_numbers(cells: Sequence[Any], label: str, decimal: str | None, marks: str) -> NDArray[Any]:
    """Numbers in any common spelling, with NaN for the missing. A workbook's floats stay as they are.

    Without the user's `decimal`, the column may prove its own mark, or else has one of the table's `marks`.
    If the table shows none, a point is decimal and a comma may be either.
    """
    texts = {cell: shown(cell) for cell in cells if type(cell) is not float}
    if all(re.fullmatch(r"-?\d+", shown(cell)) for cell in cells):
        with suppress(OverflowError, ValueError):
            return np.array(list(map(int, cells)), np.int64)
    if len(currencies := sorted(set(re.findall(_CURRENCY, "".join(texts.values()))))) > 1:
        raise InputError(f"In {label}, values are in {' and '.join(currencies)}; convert them to one.")
    signs, brackets = re.compile(rf" ?{_CURRENCY} ?| ?%$"), re.compile(r"^\((.*\d.*)\)$")
    bare = {c: signs.sub("", brackets.sub(r"-\1", t)) for c, t in texts.items() if t not in MISSING}
    marks = marks if "," not in "".join(bare.values()) else marks or ".,"
    mark = decimal or next(iter(proven_marks(bare.values())), marks or ".")
    if len(mark) > 1 and (unclear := next(filter(re.compile(_UNCLEAR).fullmatch, bare.values()), None)):
        raise InputError(
            f"The value {unclear!r} in {label} may have decimals or thousands; name the decimal "
            f"mark, with {spell_options(decimal=',')} or {spell_options(decimal='.')}."
        )
    other = "." if mark == "," else ","
    grouped = re.compile(rf"[-+−]?\d{{1,3}}([{other}{_SPACING}]\d{{3}})+([{mark[0]}]\d*)?")
    ungroup, values = str.maketrans("", "", other + _SPACING), dict.fromkeys(texts, np.nan)
    for cell, text in bare.items():
        text = text.translate(ungroup) if grouped.fullmatch(text) else text
        try:
            value = float("" if other in text or "_" in text else text.replace(",", ".").replace("−", "-"))
        except ValueError:
            raise faulty(texts[cell], label, "is not a number like the others") from None
        values[cell] = value / 100 if texts[cell].endswith("%") else value
    return np.array([values.get(cell, cell) for cell in cells], np.float64)
