import pytest

from faceauth.server import admission
from support.clients import images
from support.helpers import probe


@pytest.mark.parametrize("route", ["verify", "identify"])
def test_a_busy_doors_key_ends_at_its_next_request(auth, door, monkeypatch, route):
    monkeypatch.setattr(admission, "RECENT_SECONDS", 3600)
    claim = {"subject_id": "alice"} if route == "verify" else {}

    def ask():
        return door.post(f"/v1/{route}", data=claim, files=images(probe("alice")))

    assert [ask().status_code for _ in range(2)] == [200, 200]
    auth.api_keys.revoke("lobby")
    logged = auth.audit.last_seq
    refusal = ask()
    assert (refusal.status_code, refusal.headers["www-authenticate"]) == (401, "Bearer")
    assert auth.audit.last_seq == logged
    assert door.post("/v1/challenge", json={"subject_id": "alice"}).status_code == 401


def test_an_earlier_request_opens_no_other_route(door, monkeypatch):
    monkeypatch.setattr(admission, "RECENT_SECONDS", 3600)
    assert door.post("/v1/identify", files=images(probe("alice"))).status_code == 200
    assert door.post("/v1/erase", json={"subject_id": "alice"}).status_code == 403
