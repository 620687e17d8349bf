"""Schemathesis sends what the OpenAPI description allows, and much that it does not.

For the long form, give it more examples for each route, and any seed:

    FUZZ_EXAMPLES=100 FUZZ_SEED=2 pytest -s tests/service/test_schemathesis.py
"""

import os
from collections import Counter, defaultdict
from contextlib import closing

import pytest
import schemathesis
from schemathesis.engine import events, from_schema

from posterity_store.accounts import users
from posterity_store.database import Database
from posterity_store.models.accounts import Token, User
from tests.support.processes import PATIENCE
from tests.support.real_values import RealValues

EXAMPLES, SEED = int(os.environ.get("FUZZ_EXAMPLES", 0)), int(os.environ.get("FUZZ_SEED", 1))
IS_LONG = EXAMPLES > 0
OWN_ID = 918_273_645  # of the fuzzer's account and token, and not a number that it will think of
OWN_TOKEN = "pst_fuzzer"

CONFIG = {
    "seed": SEED,
    "headers": {"Authorization": f"Bearer {OWN_TOKEN}"},
    "request-timeout": PATIENCE,
    "continue-on-failure": True,
    "suppress-health-check": ["all"],
    "cache": {"enabled": False},
    "checks": {"enabled": False, "not_a_server_error": {"enabled": True}},
    "generation": {
        "mode": "all",
        "max-examples": EXAMPLES or 3,
        "no-shrink": True,
        "database": "none",
        "with-security-parameters": False,
    },
    "phases": {"coverage": {"enabled": IS_LONG}, "stateful": {"enabled": IS_LONG}},
    "operations": [
        {
            # All the kinds' options lie behind these two.
            "include-path-regex": "/(previews|calculations)",
            "generation": {"max-examples": 10 * EXAMPLES or 10},
        }
    ],
}


@pytest.fixture
def server(start_server):
    """A server of its own, since its accounts and shares will be in disarray."""
    server = start_server(workers=1)
    with closing(Database(server.settings.database)) as database, database.writing() as session:
        fuzzer = User(id=OWN_ID, name="fuzzer", is_admin=True)
        session.add(Token(id=OWN_ID, user=fuzzer, sha256=users.hashed(OWN_TOKEN)))
    return server


@pytest.fixture
def real_values(server, tmp_path):
    with server.client(OWN_TOKEN) as client:
        real = RealValues(client, tmp_path, seed=SEED, never=OWN_ID, with_slow_kinds=IS_LONG)

    @schemathesis.hook
    def before_call(context, case, kwargs):
        real.put_into(case)

    yield
    schemathesis.hooks.unregister(before_call)


@pytest.mark.usefixtures("real_values")
def test_no_request_meets_a_server_error(server):
    with server.http(OWN_TOKEN) as http:
        description = http.get("/openapi.json").json()
    config = schemathesis.Config.from_dict(CONFIG | {"base-url": server.url})
    statuses, faults = defaultdict(Counter), []

    for event in from_schema(schemathesis.openapi.from_dict(description, config=config)).execute():
        if isinstance(event, events.FatalError):
            raise event.exception
        if isinstance(event, events.NonFatalError):
            faults.append(f"{event.label}: {event.value!r}")
        if isinstance(event, events.ScenarioFinished):
            for key, call in event.recorder.interactions.items():
                if call.response:  # or else it is among the errors
                    status, sent = call.response.status_code, call.request
                    statuses[event.recorder.cases[key].value.operation.label][status] += 1
                    if status >= 500:
                        faults.append(f"{status} for {sent.method} {sent.uri} {sent.body}")

    reached = {route for route, counts in statuses.items() if min(counts) < 300}
    total = sum(statuses.values(), Counter())
    print(f"\n{total.total()} requests to {len(statuses)} routes: {sorted(total.items())}")
    print("Never succeeded:", *sorted(statuses.keys() - reached), sep="\n  ")
    assert not faults, "\n".join([*faults, server.log()])
    assert len(statuses) == sum(map(len, description["paths"].values()))
    assert len(reached) > len(statuses) / 2
    assert total[401] == 0, "the fuzzer shut itself out"
