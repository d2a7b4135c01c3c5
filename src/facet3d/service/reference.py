"""What the OpenAPI document says beyond the routes' own fields: keys, limits, errors and example calls."""

import json
import shlex
from typing import Any

from facet3d.scans.datasets.files import SCAN_SUFFIXES
from facet3d.service.forms import MOST_SCANS
from facet3d.service.gate import is_public
from facet3d.service.live import visits
from facet3d.service.settings import MEGABYTE, Settings

_GUIDE = """\
## Keys

Send `Authorization: Bearer KEY` with every request under `/v1`. The administrator's key is the value of \
`FACET3D_API_KEY` when `facet3d serve` starts; without it, a new one is shown on its terminal. \
`facet3d keys add GALLERY NAME` makes a device's key, which can only ask for decisions; \
with `--role administrator` it makes a named key that can do everything. \
The examples take the key from `$FACET3D_API_KEY` and this service's address from `$FACET3D_URL`.

## Scans

Upload scans as `multipart/form-data`, and put the other fields in the same form, not in the URL. \
The file's name matters: its ending tells the format. These are read, also with `.gz` added: {suffixes}.

A depth image needs a camera file, which gives the size and focal lengths of its camera, such as \
`{{"width": 640, "height": 480, "fx": 600, "fy": 600, "ppx": 319.5, "ppy": 239.5}}`. \
A request may have {scans} scans and {megabytes:g} MB.

## Visits

At a live camera, open a visit for each person, and send their depth frames as they come. A visit gets one \
decision and counts as one attempt, however many frames it takes. It ends after {idle:g} s without a \
request, {frames} frames or {visit_megabytes:g} MB. A key may have {visits} undecided. \
`facet3d watch URL SOURCE` does all this.

## Scores and error rates

A score is -log10 of the chance that a stranger would match as well, so 4 means 1 in 10,000. A match must \
reach the threshold, which follows from two rates. `fmr`, the false match rate, is how often a stranger may \
pass one comparison: 0.0001 unless the service or its gallery says otherwise. `fpir`, the false positive \
identification rate, is how often a stranger may be named in a search of everybody: 0.01 likewise. \
A request can lower them, which turns more genuine people away, and cannot raise them.

## Errors

A refusal is `{{"ok": false, "error": {{"code": "...", "message": "..."}}}}`. Its code is stable.
"""

_ERRORS = [
    (400, "usage", "A field is missing, unknown or out of range."),
    (401, "unauthorized", "The key is missing, wrong, revoked or expired."),
    (403, "forbidden", "The key may not do this, or another web site sent the request."),
    (404, "unknown_person not_found", "No such person, scan or route."),
    (404, "unknown_visit", "The visit has ended, or is another key's. Open another."),
    (405, "method_not_allowed", "The route takes another method."),
    (408, "timeout", "The body arrived too slowly."),
    (409, "conflict", "The face does not go with the name. See `matches` and `override` in the refusal."),
    (409, "camera_in_use", "Somebody else is being enrolled at the service's camera."),
    (409, "name_taken", "Somebody else has that name."),
    (409, "outdated", "The person is no longer at the `revision` given. Nothing was changed."),
    (413, "too_large", "The request, or a scan in it, is over the limits."),
    (415, "usage", "The scans are not sent as `multipart/form-data`."),
    (421, "wrong_host", "The service was not started with `--allow-host` for this name."),
    (422, "unreadable empty not_depth", "The file is damaged, holds no points, or is a plain picture."),
    (422, "camera", "A depth image's camera file is missing, or does not fit it."),
    (422, "no_face multiple_faces low_quality", "Scan again. `error.hint` may say what to change."),
    (422, "mixed_burst", "The scans of one attempt seem to show different people."),
    (429, "rate_limited", "The device's limit is used up. Wait `Retry-After` seconds."),
    (500, "gallery error", "The gallery's file cannot be used, or facet3d has a fault. See its log."),
    (503, "busy", "Overload. Wait `Retry-After` seconds."),
]


def guide(settings: Settings) -> str:
    suffixes = ", ".join(f"`{suffix}`" for suffix in SCAN_SUFFIXES)
    return _GUIDE.format(
        suffixes=suffixes,
        scans=MOST_SCANS,
        megabytes=settings.max_upload / MEGABYTE,
        idle=visits.IDLE_SECONDS,
        frames=visits.MOST_FRAMES,
        visit_megabytes=visits.MOST_BYTES / MEGABYTE,
        visits=visits.MOST_PER_KEY,
    )


def completed(document: dict[str, Any]) -> dict[str, Any]:
    """Adds the key, which the gate checks out of the framework's sight, the errors and the examples."""
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["x-errors"] = [
        {"status": status, "codes": codes.split(), "description": cause} for status, codes, cause in _ERRORS
    ]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            operation["security"] = [] if is_public(path) else [{"key": []}]
            call = _curl(method.upper(), path, operation, document["components"]["schemas"])
            operation["x-codeSamples"] = [{"lang": "Shell", "source": call}]
    return document


def _curl(method: str, path: str, operation: dict[str, Any], schemas: dict[str, Any]) -> str:
    """A call that sends each field that has an example."""
    url = path.format(id="$ID", scan_id="$SCAN_ID", visit="$VISIT")
    lines = [f'curl {"" if method == "GET" else f"-X {method} "}"$FACET3D_URL{url}"']
    if operation["security"]:
        lines.append('-H "Authorization: Bearer $FACET3D_API_KEY"')
    for kind, body in operation.get("requestBody", {}).get("content", {}).items():
        schema = schemas.get(body["schema"].get("$ref", "").rpartition("/")[2], body["schema"])
        values = {name: of["examples"][0] for name, of in schema["properties"].items() if "examples" in of}
        if kind == "application/json":
            lines += [f'-H "Content-Type: {kind}"', f"-d {shlex.quote(json.dumps(values))}"]
        else:
            lines += [f"-F {field}=@{name}" for field in ("scan", "camera") for name in values.pop(field, ())]
            lines += [f"-F time={time}" for time in values.pop("time", ())]
            lines += [f"--form-string {name}={shlex.quote(value)}" for name, value in values.items()]
    return " \\\n  ".join(lines)
