"""Multipart bodies, read into memory. The framework's own reader would spill large ones to disk."""

import logging
from dataclasses import dataclass, field

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import Request

from facet3d.errors import UsageError
from facet3d.service.errors import RequestError

_MOST_PARTS = 100
_LONGEST_FILE_NAME = 255

# Its warnings quote bytes of the body.
logging.getLogger("python_multipart.multipart").setLevel(logging.CRITICAL)


@dataclass(frozen=True)
class Part:
    name: str
    file_name: str | None
    content: bytes = field(repr=False)


async def read_parts(request: Request) -> list[Part]:
    kind, options = parse_options_header(request.headers.get("content-type"))
    if kind != b"multipart/form-data" or not options.get(b"boundary"):
        raise RequestError(
            415, "usage", "Send the scans as multipart/form-data, as `curl -F scan=@FILE` does."
        )
    collector = _Collector()
    try:
        parser = collector.parser(options[b"boundary"])
        async for chunk in request.stream():
            parser.write(chunk)
    except FormParserError:
        raise UsageError("The body is not valid multipart/form-data.") from None
    return collector.finish()


class _Collector:
    def __init__(self) -> None:
        self._parts: list[Part] = []
        self._pieces: list[memoryview] = []
        self._header_name = self._header_value = self._disposition = b""
        self._ended = False

    def parser(self, boundary: bytes) -> MultipartParser:
        return MultipartParser(
            boundary,
            {
                "on_header_field": self._on_header_name,
                "on_header_value": self._on_header_value,
                "on_header_end": self._on_header_end,
                "on_part_data": self._on_data,
                "on_part_end": self._on_part_end,
                "on_end": self._on_end,
            },
        )

    def finish(self) -> list[Part]:
        if not self._ended:
            raise UsageError("The body stops before its last boundary. Send it again.")
        return self._parts

    def _on_header_name(self, data: bytes, start: int, end: int) -> None:
        self._header_name += data[start:end]

    def _on_header_value(self, data: bytes, start: int, end: int) -> None:
        self._header_value += data[start:end]

    def _on_header_end(self) -> None:
        if self._header_name.lower() == b"content-disposition":
            self._disposition = self._header_value
        self._header_name = self._header_value = b""

    def _on_data(self, data: bytes, start: int, end: int) -> None:
        self._pieces.append(memoryview(data)[start:end])

    def _on_part_end(self) -> None:
        if len(self._parts) == _MOST_PARTS:
            raise UsageError(f"A request may have {_MOST_PARTS} parts at most.")
        options = parse_options_header(self._disposition)[1]
        names = {key: value.decode(errors="replace")[-_LONGEST_FILE_NAME:] for key, value in options.items()}
        self._parts.append(Part(names.get(b"name", ""), names.get(b"filename"), b"".join(self._pieces)))
        self._pieces, self._disposition = [], b""

    def _on_end(self) -> None:
        self._ended = True
