"""Errors as replies, with the codes and keys of the command line."""

import json
import logging
import math
import traceback
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from facet3d.errors import Facet3DError, ScanError
from facet3d.gallery import ConflictError
from facet3d.service import views

logger = logging.getLogger("facet3d.service")

_STATUS_OF_CODE = {
    "usage": 400,
    "unknown_person": 404,
    "conflict": 409,
    "name_taken": 409,
    "outdated": 409,
    "too_large": 413,
}
_ROUTING_CODES = {404: "not_found", 405: "method_not_allowed"}
# Pydantic's own words are those of a Python programmer.
_FIELD_FAULTS = {
    "missing": "is missing",
    "extra_forbidden": "is not a field of this request",
    "string_too_short": "cannot be empty",
    "string_too_long": "may have {max_length:,} characters at most",
    "too_short": "must be given at least {min_length} times",
    "too_long": "may be given {max_length} times at most",
    "greater_than": "must be above {gt:g}",
    "greater_than_equal": "must be {ge:g} or more",
    "less_than": "must be below {lt:g}",
    "less_than_equal": "must be {le:,} or less",
    "value_error": "{error}",
}


class Reply(JSONResponse):
    def render(self, content: Any) -> bytes:
        # As ASCII, which can carry any text that a caller sent, valid Unicode or not.
        return json.dumps(content, allow_nan=False, separators=(",", ":")).encode()


class RequestError(HTTPException):
    """A request is turned away for a reason that only a service has."""

    def __init__(self, status: int, code: str, message: str, *, retry_after: float | None = None):
        headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
        if retry_after is not None:
            headers["Retry-After"] = str(math.ceil(retry_after))
        super().__init__(status, message, headers)
        self.code = code


EXPECTED = (Facet3DError, HTTPException, RequestValidationError, ValidationError)


def busy() -> RequestError:
    return RequestError(503, "busy", "The service is busy. Try again in a moment.", retry_after=1)


def log_fault(error: Exception) -> None:
    """Without its message, which could quote a name or a scan."""
    logger.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def let_go(error: BaseException) -> None:
    """A traceback holds the request's scans in a cycle, which would stay until some late collection."""
    traceback.clear_frames(error.__traceback__)
    error.__traceback__ = error.__cause__ = error.__context__ = None


def reply_to(error: Exception) -> Reply:
    """What the caller is told. The server's paths and faults stay in its log."""
    match error:
        case RequestError():
            return _failure(error.status_code, error.code, error.detail, error.headers)
        case HTTPException():
            code = _ROUTING_CODES.get(error.status_code, "usage")
            return _failure(error.status_code, code, f"{error.detail}. See /docs.", error.headers)
        case RequestValidationError() | ValidationError():
            return _failure(400, "usage", " ".join(map(_sentence, error.errors()[:5])))
        case ScanError():
            refusal = views.refusal(error)
            if isinstance(error, ConflictError):
                refusal["matches"] = error.matches and views.person(error.matches)
                refusal["override"] = error.override
            return Reply(refusal, _STATUS_OF_CODE.get(error.code, 422))
        case Facet3DError(code="busy"):
            return reply_to(busy())
        case Facet3DError(code=code) if code in _STATUS_OF_CODE:
            return _failure(_STATUS_OF_CODE[code], code, str(error))
        case Facet3DError():
            logger.error("%s", error)
            return _failure(500, error.code, "The gallery cannot be used. The service's log says why.")
    return _failure(500, "error", "This is a fault in facet3d. The service's log says where.")


def _sentence(fault: Any) -> str:
    fields = [part for part in fault["loc"] if isinstance(part, str) and part not in ("body", "query")]
    subject = f"`{fields[0]}`" if fields else "The body"
    if words := _FIELD_FAULTS.get(fault["type"]):
        return f"{subject} {words.format(**fault.get('ctx', {}))}."
    _, should, rest = fault["msg"].partition(" should ")
    return f"{subject} must {rest}." if should else f"{subject} cannot be read: {fault['msg']}."


def _failure(status: int, code: str, message: str, headers: Any = None) -> Reply:
    return Reply({"ok": False, "error": {"code": code, "message": message}}, status, headers)
