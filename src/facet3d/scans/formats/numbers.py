"""Kernels that read numbers from text, for all the text formats.

They release the GIL, allocate nothing, and check every index. A position is an offset into `text`.
"""

import numpy as np
from numpy.typing import NDArray

from facet3d.arrays import Floats
from facet3d.jit import inline_kernel, kernel

Text = NDArray[np.uint8]

# Which decimal marks a number may use.
POINT, COMMA, EITHER = 1, 2, 3

TAB, NEWLINE, RETURN, SPACE = b"\t\n\r "
HASH, QUOTE, COMMA_SIGN = b'#",'
_PLUS, _MINUS, _DOT, _ZERO, _OPEN, _CLOSE = b"+-.0()"
_A, _E, _Z = b"aez"
_NA, _NAN, _INF = (int.from_bytes(word) for word in (b"na", b"nan", b"inf"))
LOWER_CASE = 0x20  # The bit that makes a letter small.
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(309)])
_ROOM_FOR_A_DIGIT = 10**17


def as_text(content: bytes) -> Text:
    return np.frombuffer(content, np.uint8)


@inline_kernel
def byte_at(text: Text, at: int) -> int:
    """Past the end is a newline, so that the last line needs none."""
    return np.int64(text[np.uint64(at)]) if at < len(text) else NEWLINE  # type: ignore[return-value]


@inline_kernel
def _digit_at(text: Text, at: int) -> int:
    """10 or more for anything but a digit."""
    return (byte_at(text, at) - _ZERO) & 255


@inline_kernel
def is_line_end(byte: int) -> bool:
    return (byte == NEWLINE) | (byte == RETURN)


@inline_kernel
def is_blank(byte: int) -> bool:
    return (byte == SPACE) | (byte == TAB)


@inline_kernel
def is_space(byte: int) -> bool:
    return is_blank(byte) | is_line_end(byte)


@inline_kernel
def skip_blanks(text: Text, at: int) -> int:
    while is_blank(byte_at(text, at)):
        at += 1
    return at


@inline_kernel
def skip_spaces(text: Text, at: int) -> int:
    while at < len(text) and is_space(byte_at(text, at)):
        at += 1
    return at


@inline_kernel
def skip_word(text: Text, at: int) -> int:
    while not is_space(byte_at(text, at)):
        at += 1
    return at


@inline_kernel
def skip_to_line_end(text: Text, at: int) -> int:
    while not is_line_end(byte_at(text, at)):
        at += 1
    return at


@inline_kernel
def whole_number_at(text: Text, start: int) -> tuple[int, int]:
    """The integer at `start` and its end, which is `start` if there is none. Huge ones stop at 2**31 - 1."""
    sign = byte_at(text, start)
    at = first = start + ((sign == _MINUS) | (sign == _PLUS))
    value = 0
    while _digit_at(text, at) < 10:
        value = min(value * 10 + _digit_at(text, at), 2**31 - 1)
        at += 1
    return (-value if sign == _MINUS else value), (at if at > first else start)


@inline_kernel
def number_at(text: Text, start: int, marks: int) -> tuple[float, int]:
    """The number at `start` and its end, which is `start` if there is none. nan and inf give NaN.

    Up to 15 digits are rounded as `float` does; longer numbers may differ in the last two bits.
    """
    sign = byte_at(text, start)
    at = first = start + ((sign == _MINUS) | (sign == _PLUS))
    mantissa = exponent = 0
    while _digit_at(text, at) < 10:
        if mantissa < _ROOM_FOR_A_DIGIT:
            mantissa = mantissa * 10 + _digit_at(text, at)
        else:
            exponent += 1
        at += 1
    digits = at - first
    mark = byte_at(text, at)
    if (mark == _DOT and marks & POINT) or (mark == COMMA_SIGN and marks & COMMA):
        at += 1
        while _digit_at(text, at) < 10:
            if mantissa < _ROOM_FOR_A_DIGIT:
                mantissa = mantissa * 10 + _digit_at(text, at)
                exponent -= 1
            at += 1
            digits += 1
    if digits == 0:
        end = _skip_nan(text, first)
        return np.nan, (end if end > first else start)
    if byte_at(text, at) | LOWER_CASE == _E:
        power, end = whole_number_at(text, at + 1)
        if end > at + 1:
            exponent, at = exponent + power, end
    scale = _POWERS_OF_TEN[min(abs(exponent), 308)]
    value = mantissa / scale if exponent < 0 else mantissa * scale
    return (-value if sign == _MINUS else value), at


@inline_kernel
def _skip_nan(text: Text, at: int) -> int:
    """Past nan, inf, Infinity, R's NA or Windows' nan(ind), if one stands here."""
    word = 0
    for offset in range(3):
        word = word << 8 | byte_at(text, at + offset) | LOWER_CASE
    if word >> 8 == _NA and not _A <= word & 255 <= _Z:
        return at + 2
    while word in (_NAN, _INF):
        byte = byte_at(text, at)
        if not (_A <= byte | LOWER_CASE <= _Z or _OPEN <= byte <= _CLOSE):
            break
        at += 1
    return at


@inline_kernel
def read_numbers(text: Text, at: int, values: Floats) -> tuple[int, int]:
    """Fill `values` with numbers that spaces, commas or comments separate.

    Returns how many were read, and the position of whatever comes after them.
    """
    count = 0
    while at < len(text):
        byte = byte_at(text, at)
        if is_space(byte) or byte == COMMA_SIGN:
            at += 1
        elif byte == HASH:
            at = skip_to_line_end(text, at)
        else:
            value, end = number_at(text, at, POINT)
            if end == at or count == len(values):
                break
            values[count] = value
            count, at = count + 1, end
    return count, at


@kernel
def read_rows(text: Text, table: Floats) -> bool:
    """Fill each row from a line of numbers and blanks. Returns whether the text is that and no more."""
    at = 0
    for row in range(table.shape[0]):
        for column in range(table.shape[1]):
            start = skip_blanks(text, at)
            table[row, column], at = number_at(text, start, POINT)
            if at == start or not is_space(byte_at(text, at)):
                return False
        at = skip_blanks(text, at) + 1
        if byte_at(text, at - 1) != NEWLINE:
            return False
    return at == len(text)
