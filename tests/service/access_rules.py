"""A request to every route, and who may make it. A route that is missing here fails the tests.

The names in braces are those of `access_lab.Scene`.
"""

from dataclasses import dataclass, field

from posterity_service.pages import assets

OWNER = frozenset({"owner"})
RERUNNERS = OWNER | {"editor with data"}
EDITORS = RERUNNERS | {"editor"}
DATA_READERS = RERUNNERS | {"reader with data"}
READERS = EDITORS | DATA_READERS | {"reader"}
ADMINS = frozenset({"administrator"})
MEMBERS = READERS | ADMINS | {"member"}
ANYONE = MEMBERS | {"stranger"}


@dataclass(frozen=True)
class Rule:
    request: str
    allowed: frozenset[str]
    body: dict | bytes | None = None
    aware: frozenset[str] = field(default=READERS, kw_only=True)
    """Who knows that the thing exists, and so is refused with 403 and not with 404."""
    outcome: int | str = field(default="allowed", kw_only=True)
    """What those get who are allowed. A page's way to say 401 is to lead to the sign-in."""
    is_costly: bool = field(default=False, kw_only=True)

    @property
    def asked_by(self):
        """Everyone. If it draws or computes, a reader stands for all who are allowed."""
        return ANYONE - (self.allowed - {"reader"}) if self.is_costly else ANYONE


def for_admins(request, body=None):
    return Rule(request, ADMINS, body, aware=MEMBERS)


def hidden_from_all(request, body=None):
    """A slip of the pen, which must not be answered with a name that the caller may not know."""
    return Rule(request, frozenset(), body, aware=frozenset())


_TYPED = {"kind": "posterior", "study": "{address}", "parameters": {"k": 1, "n": 2}}
_ON_ITS_FILE = {"kind": "fdr", "study": "{address}", "files": {"data": "scan.csv"}}
_ELSEWHERE = {"kind": "fdr", "study": "mine", "files": {"data": "{dataset}"}}
_ONE_P = {"kind": "intervals", "parameters": {"p": "0.01", "n": 50}}
_PASSWORD = "a rather long phrase of several words"

OPEN = [
    Rule(f"GET {path}", ANYONE)
    for path in (
        *("/healthz", "/readyz", "/sign-in", "/sign-in/expired", "/welcome"),
        *(f"{assets.folder()}/main.js", f"/bootstrap{assets.folder()}/css/bootstrap.min.css"),
        *("/api/v1/openapi.json", "/api/v1/swagger", "/api/v1/swagger/css/swagger-ui.css"),
        *("/api/v1/", "/api/v1/oauth2-redirect.html"),
    )
] + [
    Rule("GET /api/v1/static/has-no-files", ANYONE, outcome=404),
    Rule("POST /sign-in", ANYONE, {"token": "wrong"}),
    Rule("POST /welcome", ANYONE),
]

ACCOUNTS = [
    Rule("GET /api/v1/me", MEMBERS),
    Rule("POST /api/v1/me/password", MEMBERS, {"password": _PASSWORD}, is_costly=True),
    Rule("GET /api/v1/people", MEMBERS),
    Rule("GET /api/v1/usage", MEMBERS),
    Rule("GET /api/v1/audit", MEMBERS),
    Rule("GET /api/v1/tokens", MEMBERS),
    Rule("POST /api/v1/tokens", MEMBERS, {"label": "laptop"}),
    Rule("DELETE /api/v1/tokens/{token}", OWNER, aware=OWNER),
    for_admins("GET /api/v1/accounts"),
    for_admins("POST /api/v1/accounts", {"name": "newcomer"}),
    for_admins("GET /api/v1/accounts/{user}"),
    for_admins("PATCH /api/v1/accounts/{user}", {"is_admin": True}),
    for_admins("POST /api/v1/accounts/{user}/reset"),
    for_admins("GET /metrics"),
    Rule("GET /account", MEMBERS),
    Rule("GET /audit", MEMBERS),
    Rule("POST /account/password", MEMBERS, {"password": "one", "again": "another"}),
    Rule("POST /account/tokens", MEMBERS, {"label": "laptop"}),
    Rule("POST /account/tokens/{token}/revoke", OWNER, aware=OWNER),
    Rule("POST /sign-out", MEMBERS, outcome=401),
    for_admins("GET /people"),
    for_admins("POST /people", {"name": "newcomer"}),
    for_admins("GET /people/{user}"),
    for_admins("POST /people/{user}", {"is_admin": "true"}),
    for_admins("POST /people/{user}/reset"),
]

STUDIES = [
    Rule("GET /api/v1/studies?archived=true", MEMBERS),
    Rule("GET /api/v1/studies?name={address}", READERS),
    Rule("GET /api/v1/studies?tag=mood", READERS),
    hidden_from_all("GET /api/v1/studies?name=owner/secret+trail"),
    Rule("POST /api/v1/studies", MEMBERS, {"name": "mine"}),
    Rule("POST /api/v1/studies", EDITORS, {"name": "{address}", "tags": ["new"]}),
    Rule("GET /api/v1/studies/{study}", READERS),
    Rule("PATCH /api/v1/studies/{study}", EDITORS, {"description": "New"}),
    Rule("PATCH /api/v1/studies/{study}", OWNER, {"name": "New"}),
    Rule("PATCH /api/v1/studies/{study}", OWNER, {"archived": True}),
    Rule("GET /api/v1/studies/{study}/shares", OWNER),
    Rule("PUT /api/v1/studies/{study}/shares/@lab", OWNER, {"data": True}),
    Rule("DELETE /api/v1/studies/{study}/shares/reader", OWNER),
    Rule("POST /api/v1/studies/{study}/handover", OWNER, {"to": "member"}),
    Rule("GET /studies?archived=true", MEMBERS),
    Rule("POST /studies", MEMBERS, {"name": "mine"}),
    Rule("POST /studies/{study}", EDITORS, {"description": "New"}),
    Rule("GET /studies/{study}/sharing", OWNER),
    Rule("POST /studies/{study}/share", OWNER, {"who": "@lab", "role": "editor"}),
    Rule("POST /studies/{study}/unshare", OWNER, {"who": "reader"}),
    Rule("POST /studies/{study}/name", OWNER, {"name": "New"}),
    Rule("POST /studies/{study}/archive", OWNER),
    Rule("POST /studies/{study}/handover", OWNER, {"to": "member"}),
]

DATASETS = [
    Rule("GET /api/v1/datasets", MEMBERS),
    Rule("GET /api/v1/datasets?study={address}", READERS),
    Rule("POST /api/v1/datasets?study={address}&name=scan.csv", EDITORS, b"p\n0.5\n"),
    Rule("GET /api/v1/datasets/{dataset}", READERS),
    Rule("GET /api/v1/datasets/{dataset}/content", DATA_READERS),
    Rule("GET /api/v1/datasets/{dataset}/rows", DATA_READERS),
    Rule("GET /api/v1/datasets/{dataset}/erasure", OWNER),
    Rule("POST /api/v1/datasets/{dataset}/erasure", OWNER, {}),
    Rule("GET /datasets/{dataset}", READERS),
    Rule("GET /datasets/{dataset}/erase", OWNER),
    Rule("POST /datasets/{dataset}/erase", OWNER, {"name": "scan.csv"}),
    Rule("GET /api/v1/runs/{run}/erasure", OWNER),
    Rule("POST /api/v1/runs/{run}/erasure", OWNER, {}),
    Rule("GET /runs/{run}/erase", OWNER),
    Rule("POST /runs/{run}/erase", OWNER, {"name": "{run}"}),
]

WORK = [
    Rule("GET /api/v1/kinds", MEMBERS),
    Rule("GET /api/v1/kinds/fdr", MEMBERS),
    Rule("POST /api/v1/runs", EDITORS, _TYPED),
    Rule("POST /api/v1/runs", RERUNNERS, _ON_ITS_FILE),
    Rule("POST /api/v1/runs", DATA_READERS, _ELSEWHERE),
    Rule("POST /api/v1/runs", DATA_READERS, _ELSEWHERE | {"kind": "learn-prior"}),
    Rule("POST /api/v1/runs", READERS, _ONE_P | {"study": "mine", "prior": "{prior}"}),
    Rule("POST /api/v1/runs", READERS, {"kind": "learn-prior", "study": "a", "earlier": ["{run}"]}),
    Rule("POST /api/v1/previews", RERUNNERS, _ON_ITS_FILE),
    Rule("POST /api/v1/previews", DATA_READERS, _ELSEWHERE),
    Rule(
        "POST /api/v1/sensitivity",
        EDITORS,
        _ONE_P | {"study": "{address}", "priors": ["flat", "normal:0,1"]},
    ),
    Rule("POST /api/v1/batches", RERUNNERS, _ON_ITS_FILE | {"each": "file"}),
    Rule("POST /api/v1/batches", DATA_READERS, _ELSEWHERE | {"each": "file"}),
    Rule("POST /api/v1/runs/{run}/rerun", RERUNNERS, {}),
    Rule("POST /api/v1/runs/{queued}/cancel", EDITORS),
    Rule("POST /api/v1/runs/{run}/verifications", RERUNNERS),
    Rule("GET /api/v1/runs/{run}/verifications", READERS),
    Rule("GET /api/v1/verifications/{verification}", READERS),
    Rule("POST /api/v1/verifications/{verification}/cancel", EDITORS),
    Rule("GET /api/v1/queue", MEMBERS),
    # Only those who have asked for a task know its id.
    Rule(f"GET /api/v1/tasks/{'0' * 32}", MEMBERS),
    Rule(f"POST /api/v1/tasks/{'0' * 32}/cancel", MEMBERS),
    Rule(f"POST /tasks/{'0' * 32}/cancel", MEMBERS),
    Rule("GET /api/v1/calculations/intervals?p=0.01&n=50&prior={prior}", READERS),
    Rule("GET /", MEMBERS),
    Rule("POST /examples", MEMBERS, is_costly=True),
    Rule("GET /queue", MEMBERS),
    Rule("GET /new?kind=learn-prior", MEMBERS),
    Rule("GET /new?like={run}", READERS),
    Rule("GET /new?kind=fdr&file.data={dataset}", READERS),
    Rule("POST /new", READERS, {"kind": "fdr", "file.data": "{dataset}", "action": "check"}),
    Rule("POST /runs/{queued}/cancel", EDITORS),
    Rule("POST /runs/{run}/verify", RERUNNERS),
    Rule("POST /runs/{run}/verifications/{verification}/cancel", EDITORS),
    Rule("POST /runs/{cohort}/groups", EDITORS, {"member": "dose"}),
    Rule("GET /calculator", MEMBERS),
    Rule("GET /calculator/intervals?p=0.01&n=50&prior=flat", MEMBERS),
    Rule("POST /calculator/posterior", MEMBERS, {"k": "1", "n": "2", "action": "save"}),
    Rule("GET /calculator/intervals/figure.svg?p=0.01&n=50&prior={prior}", READERS, is_costly=True),
]

RESULTS = [
    *(
        Rule(f"GET {prefix}/runs/{run}", READERS)
        for prefix in ("", "/api/v1")
        for run in ("{run}", "{failed}", "{queued}", "{cohort}", "{abstracts}")
    ),
    *(
        Rule(f"GET {path}".replace("TABLE", table), allowed)
        for path in (
            *("/runs/TABLE", "/api/v1/runs/TABLE"),
            *("/api/v1/runs/TABLE/parquet", "/api/v1/runs/TABLE/file?format=xlsx"),
        )
        for table, allowed in (
            ("{run}/tables/intervals", READERS),
            ("{cohort}/tables/excluded_rows", DATA_READERS),
            ("{cohort}/tables/preparation", DATA_READERS),
            ("{abstracts}/tables/reports", DATA_READERS),
        )
    ),
    *(
        Rule(f"GET /api/v1/runs/{path}", READERS)
        for path in (
            *("{run}/attachments", "{cohort}/attachments", "{run}/methods", "{run}/recipe"),
            *("{abstracts}/export", "{learner}/learned-prior"),
        )
    ),
    Rule("GET /api/v1/runs/{run}/export", READERS, is_costly=True),
    Rule("GET /api/v1/runs/{cohort}/export", READERS, is_costly=True),
    Rule("GET /api/v1/runs/{cohort}/manuscript?format=xlsx", READERS, is_costly=True),
    Rule("GET /api/v1/runs/{run}/figures/forest", READERS, is_costly=True),
    hidden_from_all("GET /api/v1/runs/{cohort}/tables/excluded"),
]

HISTORY = [
    Rule("GET /api/v1/runs?archived=true", MEMBERS),
    *(
        Rule(f"GET /api/v1/{path}", READERS)
        for path in (
            *("runs?study={address}", "runs?dataset=scan.csv", "runs?prior={prior}"),
            *("runs?author=owner", "runs?where=n_used>1", "runs?name=forecast"),
            "earlier-runs?kind=learn-prior&tag=mood",
            *("lineage?run={run}", "lineage?dataset={dataset}", "lineage?prior={prior}"),
            "diffs/runs?before={failed}&after={run}",
            "diffs/runs?before={cohort}&after={cohort}",
            "side-by-side?runs={abstracts}&runs={abstracts}",
            "side-by-side?runs={cohort}&runs={cohort}",
        )
    ),
    Rule("GET /api/v1/findings?name=rs1", MEMBERS),
    Rule("GET /findings?name=rs1", MEMBERS),
    Rule("GET /runs", MEMBERS),
    Rule("GET /runs?study={address}", MEMBERS),
    Rule("GET /runs?study=owner/secret+trail", MEMBERS),
    Rule("GET /compare?run={run}&run={failed}", READERS),
    Rule("GET /across?run={run}", READERS),
    Rule("GET /side-by-side?runs={abstracts}&runs={failed}", READERS),
    Rule("GET /side-by-side?runs={cohort}&runs={cohort}", READERS),
    Rule("GET /side-by-side?runs={failed}&runs={queued}", READERS),
]

PRIORS = [
    Rule("GET /api/v1/priors", MEMBERS),
    Rule("GET /api/v1/builtin-priors", MEMBERS),
    Rule("GET /api/v1/priors/{prior}", READERS),
    hidden_from_all("GET /api/v1/priors/secret beleif"),
    Rule("POST /api/v1/priors", MEMBERS, {"name": "mine", "prior": "flat"}),
    Rule("POST /api/v1/priors", frozenset(), {"name": "copy", "prior": "{prior}"}),
    Rule("POST /api/v1/runs/{learner}/learned-prior", EDITORS, {"name": "{prior}"}),
    Rule("POST /api/v1/published-priors", OWNER, {"prior": "{prior}"}),
    Rule("GET /api/v1/track-record?prior={prior}", READERS),
    Rule("GET /api/v1/track-record?prior=builtin:giant-bmi", MEMBERS),
    Rule("GET /api/v1/diffs/priors?before=flat&after={prior}", READERS),
    Rule("POST /api/v1/refresh", READERS, {"prior": "{prior}"}),
    Rule("GET /priors", MEMBERS),
    Rule("GET /priors/new", MEMBERS),
    Rule("POST /priors/new", MEMBERS, {"name": "mine"}),
    Rule("GET /priors/{prior}", READERS),
    Rule("GET /prior.svg?prior={prior}", READERS, is_costly=True),
    Rule("POST /runs/{learner}/prior", EDITORS, {"name": "{prior}"}),
    Rule("POST /publish?prior={prior}", OWNER),
    Rule("POST /refresh?prior={prior}", READERS),
]

RULES = [*OPEN, *ACCOUNTS, *STUDIES, *DATASETS, *WORK, *RESULTS, *HISTORY, *PRIORS]
