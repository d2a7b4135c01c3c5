"""Generated requests find no 5xx, and replies fit the OpenAPI document."""

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from facet3d.service.live import visits

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]


@pytest.fixture
def service(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(visits, "MOST_PER_KEY", 100)  # These tests open visits and close none.
    monkeypatch.chdir(tmp_path)
    return serve()


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_generated_requests_find_no_server_error(service, mode):
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    operations = [found.ok() for found in schema.get_all_operations()]
    person = service.gallery.person("ada").id
    assert len(operations) == 18
    for operation in operations:
        if operation.path != "/health":
            try_out(operation, mode, service.key, person)


def try_out(operation, mode, key, person):
    @settings(
        max_examples=20,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy(generation_mode=mode))
    def call(case):
        # Nearly every generated id is nobody's, which would leave the rest of the route untried.
        if "id" in (case.path_parameters or {}) and operation.method.upper() in ("PATCH", "POST"):
            case.path_parameters["id"] = person
        case.call_and_validate(headers={"Authorization": f"Bearer {key}"}, checks=CHECKS)

    call()


def test_replies_to_real_scans_fit_the_document(service):
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    door, ada = service.gallery.keys.add("door"), f"/v1/people/{service.gallery.person('ada').id}"
    replies = [
        ("/v1/identify", service.send("/v1/identify", "ada.ply", pictures=True)),
        ("/v1/identify", service.send("/v1/identify", "ada.ply", key=door)),
        ("/v1/verify", service.send("/v1/verify", "ada.ply", name="ada")),
        ("/v1/verify", service.send("/v1/verify", "ada.ply", name="ada", key=door)),
        ("/v1/compare", service.send("/v1/compare", "ada.ply", "grace.ply")),
        ("/v1/people", service.send("/v1/people", "stranger.ply", name="new", expires="2999-01-01")),
        ("/v1/people/{id}/scans", service.send(f"{ada}/scans", "ada.ply")),
        *((f"/v1/people/{{id}}{part}", service.client.get(ada + part)) for part in ("", "/scans", "/face")),
        ("/v1/people/{id}", service.client.delete(ada)),
    ]
    for route, reply in replies:
        assert reply.is_success
        reply.request.read()
        schema[route][reply.request.method].validate_response(reply)
