"""`posterity token`, and the accounts' part of `posterity admin` and of the client."""

import uuid

import httpx
import pytest

from posterity.errors import InputError
from posterity_client.home import ServerInfo
from tests.support.processes import environment


@pytest.fixture
def stack():
    return "embedded"


def test_a_token_is_made_listed_and_revoked(server, connected):
    token = connected("token", "add", "cluster").stdout.strip()
    assert "already labelled" in connected("token", "add", "cluster", status=2).stderr
    listed = connected("token", "list").stdout
    assert ("cluster" in listed, "never" in listed, token in listed) == (True, True, False)

    with server.client(token) as script:
        assert script.me().name in script.people()
        assert connected.json("token", "list")["tables"]["tokens"][0]["last_used_at"]
        assert "Did you mean 'cluster'?" in connected("token", "revoke", "clustr", status=2).stderr
        connected("token", "revoke", "cluster")
        with pytest.raises(InputError, match="not valid"):
            script.me()


def test_the_first_administrator_is_made_with_one_command(shell):
    shell("admin", "migrate")
    assert "--url" in shell("admin", "invite", "ada", "--admin", status=2).stderr
    shell.env["POSTERITY_HOSTS"] = "stats.example.org, stats"

    link = shell("admin", "invite", "ada", "--admin").stdout

    assert link.startswith("https://stats.example.org/welcome#")
    assert "last administrator" in shell("admin", "set-user", "ADA", "--no-admin", status=2).stderr
    assert shell("admin", "reset-password", "ada").stdout != link
    shell("admin", "set-user", "ada", "--quota", "50GB")
    (ada,) = shell.json("admin", "users")["tables"]["accounts"]
    assert (ada["state"], ada["is_admin"], ada["quota_bytes"]) == ("invited", True, 50 * 10**9)
    assert "default" in shell("admin", "set-user", "ada", "--quota", "default").stdout


def test_an_owner_who_revokes_their_token_is_told_how_to_get_another(shell, server, tmp_path):
    # A home of its own, so that the shared server's owner keeps their token.
    settings = server.settings.model_copy(
        update={"home": tmp_path, "database_url": str(server.settings.database)}
    )
    (tmp_path / "secret.key").write_text((server.settings.home / "secret.key").read_text())
    shell.env |= environment(settings)
    with ServerInfo(url=server.url, token="pst_revoked").advertised(tmp_path):
        assert "posterity admin link" in shell("token", "list", status=2).stderr

        link = shell("admin", "link").stdout.strip()

        with httpx.Client(trust_env=False, follow_redirects=True) as browser:
            assert "Signed in as owner" in browser.get(link).text
        shell("token", "list")


def test_an_administrator_works_through_the_client(server, client):
    name = uuid.uuid4().hex
    with server.client() as owner:
        invitation = owner.invite(name)
        assert invitation.link.startswith(f"{server.url}/welcome#")
        assert invitation.link not in repr(invitation)
        assert owner.reset_password(name.upper()).link != invitation.link
        assert owner.update_account(name, quota_bytes=7).quota_bytes == 7
        assert owner.update_account(name, is_disabled=True).quota_bytes == 7
        assert owner.update_account(name, quota_bytes=None).quota_bytes is None
        assert name in {account.name for account in owner.accounts()} - set(client.people())

    assert client.change_password("", "seven quiet geese").has_password
    with pytest.raises(InputError, match="Only an administrator"):
        client.invite("a friend")
