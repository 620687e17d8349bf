"""Freezes a small lab in today's storage format: `python -m tests.release.freeze`."""

import gzip
import json
import re
import shutil
import sqlite3
import subprocess
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

from posterity.kinds import kind_names
from posterity.tables.limits import SMALL_BYTES
from posterity_store.accounts.users import hashed
from tests.core.doublethink.followed import survival
from tests.pages.inputs import COHORT, INPUTS, REPLICATION, SCAN
from tests.release.frozen import ARCHIVES, PASSWORD, answer, browser, send_form
from tests.support.processes import Postgres, Server, eventually, posterity
from tests.support.stacks import new_settings

PEOPLE = ("owner", "analyst", "colleague")


def admit(server, name):
    link = urlsplit(server.client().invite(name).link)
    with browser(server) as pages:
        fields = {"link": link.fragment, "password": PASSWORD, "again": PASSWORD}
        assert send_form(pages, link.path, **fields).is_redirect
    return server.client(admin(server.settings, "add-token", name).split()[-1])


def admin(settings, *arguments):
    done = posterity(settings, "admin", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def written(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def run_every_kind(client, folder):
    runs = {}
    for kind in sorted(kind_names(), key=lambda kind: bool(INPUTS[kind].builds_on)):
        given = INPUTS[kind]
        data = given.table and written(folder, f"{kind}.csv", given.table)
        earlier = [runs[given.builds_on].id] if given.builds_on else []
        request = {"study": "Étude", "prior": given.prior, "earlier": earlier, **given.fields}
        runs[kind] = client.wait(client.submit(kind, data, **request).id)
        assert runs[kind].state == "succeeded", runs[kind].error
    return runs


def make_history(analyst, runs, folder):
    """Leave one of every other thing that a lab stores."""
    analyst.update_study("Étude", description="One run of every kind", add_tags="frozen")
    for variance in (0.01, 0.02):
        analyst.add_prior("belief", f"normal:0,{variance}", note="typed")
    analyst.wait(analyst.rerun(runs["intervals"].id, prior="belief@1").id)
    analyst.publish_prior(runs["learn-prior"].learned_prior_name)
    analyst.verify(runs["fdr"].id)
    analyst.share("Étude", "colleague")
    followed = written(folder, "followed.csv", survival(late=True).to_csv(index=False))
    cox = {"outcome": "y", "time": "end", "entry": "start", "strata": ["centre"], "force": ["c"]}
    cox |= {"interactions": True, "method": "mcmc", "target_se": 0.02}
    analyst.wait(analyst.submit("doublethink", followed, study="Étude", **cox).id)

    scans = [written(folder, "first.csv", SCAN), written(folder, "second.csv", REPLICATION)]
    batch = [analyst.wait(run.id) for run in analyst.submit_each("fdr", scans, study="closed")]
    analyst.erase_result(batch[1].id)

    sampled = {"outcome": "response", "method": "mcmc", "target_se": 0.02}
    withdrawn = written(folder, "withdrawn.csv", COHORT + "0,0,0,0,0\n")
    run = analyst.wait(analyst.submit("doublethink", withdrawn, study="closed", **sampled).id)
    analyst.erase(run.files["data"].id)
    extreme = written(folder, "extreme.csv", SCAN + "rs300,54,7e-641,200\n")
    analyst.wait(analyst.submit("fdr", extreme, study="closed").id)
    faulty = folder / "faulty.csv.gz"  # too long to be read before it is accepted
    faulty.write_bytes(gzip.compress(b"p\n" + b"0.5\n" * (SMALL_BYTES // 4) + b"1.5\n"))
    assert analyst.wait(analyst.submit("fdr", faulty, study="closed").id).state == "failed"
    analyst.cancel(submit_long(analyst, "closed", folder).id)
    analyst.update_study("closed", archived=True)


def submit_long(client, study, folder):
    table = written(folder, "long.csv", COHORT)
    return client.submit("calibrate", table, study=study, outcome="response", repeats=2000)


def paths_to_ask(analyst):
    yield from ("/people", "/studies?archived=true", "/priors", "/findings?name=rs1")
    yield from (f"/studies/{study.id}/shares" for study in analyst.studies(archived=True))
    yield "/track-record?prior=belief@1"
    for dataset in analyst.datasets(archived=True):
        yield from (f"/datasets/{dataset.id}", f"/datasets/{dataset.id}/content")
    for run in analyst.runs(archived=True):
        yield from (f"/runs/{run.id}{part}" for part in ("", "/verifications", "/learned-prior"))
        yield from (f"/runs/{run.id}/tables/{name}?limit=10000" for name in run.table_sizes)


def fill(settings, folder):
    """Use a server as a lab would, and stop it in the middle of a run. Return its answers."""
    with closing(Server(settings, workers=1)) as server:
        analyst, _ = admit(server, "analyst"), admit(server, "colleague")
        make_history(analyst, run_every_kind(analyst, folder), folder)
        replace_tokens(settings)
        analyst, colleague = server.client("analyst"), server.client("colleague")
        colleague.create_study("unfinished")
        paths, answers = list(paths_to_ask(analyst)), {}
        for name in PEOPLE:
            with server.http(name) as http:
                answers[name] = {path: answer(http, path) for path in paths}
        events = [event.model_dump(mode="json") for event in server.client("owner").audit()]
        unfinished = submit_long(colleague, "unfinished", folder)
        eventually(lambda: colleague.run(unfinished.id).progress > 0.2)
        server.process.terminate()
        server.process.wait()
    return {"answers": answers, "events": events, "unfinished": unfinished.id}


def execute(settings, *statements):
    with closing(sqlite3.connect(settings.home / "posterity.sqlite", isolation_level=None)) as file:
        return [file.execute(statement).fetchall() for statement in statements][-1]


def replace_tokens(settings):
    for name in PEOPLE:
        person = f"(SELECT id FROM users WHERE name = '{name}')"
        execute(settings, f"UPDATE tokens SET sha256 = '{hashed(name)}' WHERE user_id = {person}")


def forget_this_machine(settings):
    unnamed = (f"UPDATE {table} SET worker = NULL" for table in ("units", "tasks"))
    execute(settings, "DELETE FROM workers", *unnamed, "VACUUM")
    for signature in settings.storage_folder.glob("installations/*"):
        signature.write_text("posterity.sqlite\n")


def dump_from_postgresql(backup, folder, frozen):
    programs = Postgres.find_programs()
    with closing(Postgres(programs)) as postgres:
        places = {"database_url": postgres.new_database(), "storage_url": str(frozen / "files")}
        admin(new_settings(folder / "lab", **places), "restore", backup)
        command = [programs / "pg_dump", "--no-owner", places["database_url"]]
        dump = subprocess.check_output(command, text=True)
    # An older psql does not know these two commands.
    (frozen / "postgresql.sql").write_text(re.sub(r"(?m)^\\(un)?restrict .*", "", dump))


def pack(frozen, archive, unwanted):
    def anonymous(member):
        if member.isfile():
            content = (frozen / member.name).read_bytes()
            assert not any(word.encode() in content for word in unwanted), member.name
        return member.replace(uid=0, gid=0, uname="", gname="", deep=False)

    with tarfile.open(archive, "x:xz") as packed:
        for part in sorted(frozen.iterdir()):
            packed.add(part, part.name, filter=anonymous)


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, frozen = Path(name), Path(name) / "frozen"
        settings = new_settings(folder, slice_seconds=0.2)
        record = fill(settings, folder)
        forget_this_machine(settings)
        shutil.copytree(settings.storage_folder, frozen / "home/files")
        shutil.copy(settings.home / "posterity.sqlite", frozen / "home")
        admin(settings, "backup", frozen / "backup")
        dump_from_postgresql(frozen / "backup", folder, frozen)
        (frozen / "answers.json").write_text(json.dumps(record))
        [(revision,)] = execute(settings, "SELECT version_num FROM alembic_version")
        unwanted = (name, str(Path.cwd()))
        pack(frozen, ARCHIVES / f"{revision}.tar.xz", unwanted)


if __name__ == "__main__":
    main()
