"""Accounts, passwords and tokens, through their operations."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import event, select, update

from posterity.errors import InputError
from posterity_service.operations.accounts import accounts, passwords, signing_in, tokens
from posterity_service.operations.accounts.accounts import Admin
from posterity_service.operations.accounts.requests import (
    AccountChange,
    NewAccount,
    PasswordChange,
    TokenRequest,
    quota_as_typed,
    typed_quota,
)
from posterity_service.operations.accounts.signing_in import Browser
from posterity_service.operations.errors import ConflictError, ForbiddenError, NotFoundError
from posterity_service.operations.requests import checked
from posterity_store.accounts.users import owner_token
from posterity_store.columns import now
from posterity_store.models.accounts import BrowserSession, Token, User
from posterity_store.models.audit import AuditEvent
from posterity_store.models.base import Base

PASSWORD, ANOTHER = "caf\N{LATIN SMALL LETTER E WITH ACUTE} on the corner", "seven quiet geese"
SITE = "https://stats.example.org/"

pytestmark = pytest.mark.usefixtures("quick_hashes")


@pytest.fixture
def lab(bench):
    return bench.caller


@pytest.fixture
def admin(lab):
    boss = accounts.add_account(
        Admin(lab.database, lab.settings), NewAccount(name="boss", is_admin=True)
    )
    return Admin(lab.database, lab.settings, boss.id)


@pytest.fixture
def zoe(lab, admin):
    link = accounts.invite(admin, NewAccount(name="Zoë Straße"), SITE).link
    return lab.caller(passwords.choose_password(lab, link, PASSWORD).id)


def sign_in(lab, password=PASSWORD, name="Zoë Straße"):
    return signing_in.by_password(lab, name, password, Browser("192.0.2.1")).secret


def change(admin, caller, **fields):
    return accounts.update_account(admin, caller.access.user_id, AccountChange(**fields))


def new_token(caller, label="laptop"):
    return tokens.create_token(caller, TokenRequest(label=label))


def execute(lab, statement):
    with lab.database.writing() as session:
        session.execute(statement)


def test_a_name_and_a_password_are_the_same_however_they_are_typed(lab, admin, zoe):
    session = sign_in(lab, "cafe\N{COMBINING ACUTE ACCENT} on the corner", " ZOE\u0308  STRASSE")

    assert signing_in.visitor_of(lab, session).name == "Zoë Straße"
    with pytest.raises(InputError, match="do not match"):
        sign_in(lab, PASSWORD.upper())
    with pytest.raises(ConflictError, match="already someone called 'Zoë Straße'"):
        accounts.invite(admin, NewAccount(name="zoë strasse"), SITE)


@pytest.mark.parametrize("name", [" ", "a/b", "@lab", "a\N{ZERO WIDTH SPACE}", "a\nb", "a" * 65])
def test_a_name_that_could_mislead_is_refused(name):
    with pytest.raises(InputError, match="name: "):
        checked(NewAccount, name=name)


def test_a_link_survives_a_look_and_a_weak_password_and_then_works_once(lab, admin):
    link = accounts.invite(admin, NewAccount(name="grace hopper"), SITE).link
    assert link.startswith("https://stats.example.org/welcome#")
    assert passwords.invitee(lab, f"<{link[:50]}\n{link[50:]}>.") == "grace hopper"
    for weak in ("eleven char", "x" * 257, "abababababab", "Grace Hopper123"):
        with pytest.raises(InputError) as refusal:
            passwords.choose_password(lab, link, weak)
        assert refusal.value.field == "password"

    with ThreadPoolExecutor(4) as pool:
        tries = [pool.submit(passwords.choose_password, lab, link, ANOTHER) for _ in range(4)]

    assert [it.exception() for it in tries].count(None) == 1
    assert sign_in(lab, ANOTHER, "grace hopper")


def test_a_link_ends_with_time_with_the_next_link_and_with_its_account(lab, admin, zoe):
    def reset():
        return accounts.reset_password(admin, zoe.access.user_id, SITE)

    def assert_dead(invitation):
        with pytest.raises(InputError, match="does not work"):
            passwords.choose_password(lab, invitation.link, ANOTHER)

    first, second = reset(), reset()
    assert_dead(first)
    assert timedelta(days=6.9) < second.account.link_expires_at - now() <= timedelta(days=7)
    execute(lab, update(User).values(link_expires_at=now()))
    assert_dead(second)
    third = reset()
    change(admin, zoe, is_disabled=True)
    change(admin, zoe, is_disabled=False)
    assert_dead(third)


def test_a_reset_leaves_no_way_in_but_its_link(lab, admin, zoe):
    session, token = sign_in(lab), new_token(zoe).token

    accounts.reset_password(admin, zoe.access.user_id, SITE)

    assert signing_in.visitor_of(lab, session) is None
    assert tokens.use(lab, token) is None
    with pytest.raises(InputError, match="do not match"):
        sign_in(lab)
    with pytest.raises(ConflictError, match="at the link"):
        passwords.change_password(zoe, PasswordChange(password=ANOTHER))


def test_changing_a_password_needs_the_old_one_and_signs_browsers_out(lab, zoe):
    session = sign_in(lab)
    with pytest.raises(InputError, match="not your current password"):
        passwords.change_password(zoe, PasswordChange(password=ANOTHER))
    assert signing_in.visitor_of(lab, session)

    passwords.change_password(zoe, PasswordChange(current=PASSWORD, password=ANOTHER))

    assert signing_in.visitor_of(lab, session) is None
    assert sign_in(lab, ANOTHER)


def test_a_password_that_is_reset_while_it_is_checked_opens_nothing(lab, admin, zoe, monkeypatch):
    def reset_meanwhile(stored, guess):
        return accounts.reset_password(admin, zoe.access.user_id, SITE)

    monkeypatch.setattr(passwords, "check_password_hash", reset_meanwhile)

    with pytest.raises(InputError, match="do not match"):
        sign_in(lab)


def test_a_leaver_has_no_way_in_and_returns_with_only_their_password(lab, admin, zoe):
    session, token = sign_in(lab), new_token(zoe).token

    assert change(admin, zoe, is_disabled=True).state == "disabled"
    assert accounts.member_names(lab) == ["ada", "boss"]
    with pytest.raises(InputError, match="do not match"):
        sign_in(lab)

    assert change(admin, zoe, is_disabled=False).state == "active"
    assert (signing_in.visitor_of(lab, session), tokens.use(lab, token)) == (None, None)
    assert sign_in(lab)


def test_a_session_ends_with_its_token_and_with_time(lab, zoe):
    token = new_token(zoe)
    by_token, by_password = signing_in.by_token(lab, token.token).secret, sign_in(lab)

    tokens.revoke_token(zoe, token.id)

    assert signing_in.visitor_of(lab, by_token) is None
    assert signing_in.visitor_of(lab, by_password)
    execute(lab, update(BrowserSession).values(created_at=now() - timedelta(days=30)))
    assert signing_in.visitor_of(lab, by_password) is None


def test_a_member_can_look_after_no_account_and_revoke_no_others_token(lab, admin, zoe):
    member = Admin(lab.database, lab.settings, zoe.access.user_id)

    for deed in (
        lambda: accounts.list_accounts(member),
        lambda: accounts.invite(member, NewAccount(name="friend"), SITE),
        lambda: accounts.reset_password(member, admin.user_id, SITE),
        lambda: change(member, zoe, is_admin=True),
    ):
        with pytest.raises(ForbiddenError):
            deed()
    with pytest.raises(NotFoundError):
        tokens.revoke_token(lab.caller(admin.user_id), new_token(zoe).id)


def test_two_administrators_who_step_down_at_once_leave_one(lab, admin, zoe):
    with pytest.raises(ConflictError, match="boss is the last administrator"):
        change(admin, lab.caller(admin.user_id), is_disabled=True)
    change(admin, zoe, is_admin=True)
    together = threading.Barrier(2)

    def step_down(user_id):
        together.wait()
        change(Admin(lab.database, lab.settings, user_id), lab.caller(user_id), is_admin=False)

    with ThreadPoolExecutor(2) as pool:
        tries = [pool.submit(step_down, it) for it in (admin.user_id, zoe.access.user_id)]

    assert {type(it.exception()) for it in tries} == {type(None), ConflictError}
    assert sum(it.is_admin for it in accounts.list_accounts(Admin(lab.database, lab.settings))) == 1


def test_a_tokens_use_is_noted_without_a_write_for_each_request(lab, zoe):
    token, writes = new_token(zoe), []

    def watch(connection, cursor, statement, *rest):
        writes.extend([statement] if statement.startswith("UPDATE") else [])

    assert token.last_used_at is None
    event.listen(lab.database.engine, "before_cursor_execute", watch)
    for _ in range(5):
        tokens.use(lab, token.token)
    event.remove(lab.database.engine, "before_cursor_execute", watch)
    assert len(writes) == 1

    execute(lab, update(Token).values(last_used_at=now() - timedelta(minutes=11)))
    tokens.use(lab, token.token)
    assert now() - tokens.list_tokens(zoe)[0].last_used_at < timedelta(minutes=5)


def test_the_owner_keeps_their_token_until_it_is_revoked_and_has_none_while_disabled(lab, admin):
    def at_start(last):
        with lab.database.writing() as session:
            return owner_token(session, last)

    first = at_start(None)
    owner = lab.caller(tokens.use(lab, first).user_id)
    assert accounts.own_account(owner).is_admin
    assert at_start(first) == first

    tokens.revoke_token(owner, tokens.use(lab, first).id)
    second = at_start(first)
    assert (tokens.use(lab, first), tokens.use(lab, second).user_id) == (None, owner.access.user_id)

    change(admin, owner, is_disabled=True)
    assert at_start(second) is None


def test_every_deed_is_audited_and_no_secret_is_stored(lab, admin, zoe):
    session, token = sign_in(lab), new_token(zoe)
    with pytest.raises(InputError):
        sign_in(lab, name=ANOTHER)  # a password, typed in the wrong field
    for _ in range(2):
        tokens.revoke_token(zoe, token.id)
        change(admin, zoe, quota_bytes=5000, is_admin=True)
    link = accounts.reset_password(admin, zoe.access.user_id, SITE).link

    with lab.database.reading() as it:
        events = it.scalars(select(AuditEvent).order_by(AuditEvent.id))
        log = [(e.actor and e.actor.name, e.action, e.subject) for e in events]
        stored = str([it.execute(table.select()).all() for table in Base.metadata.sorted_tables])

    assert log == [
        (None, "added an administrator", "boss"),
        ("boss", "invited a member", "Zoë Straße"),
        ("Zoë Straße", "chose a password by link", "Zoë Straße"),
        ("Zoë Straße", "made a token", "Zoë Straße: laptop"),
        ("Zoë Straße", "revoked a token", "Zoë Straße: laptop"),
        ("boss", "made an administrator", "Zoë Straße"),
        ("boss", "set a quota", "Zoë Straße: 5,000 bytes"),
        ("boss", "reset a password", "Zoë Straße"),
    ]
    secrets = (PASSWORD, ANOTHER, session, token.token, link.partition("#")[2])
    assert [secret for secret in secrets if secret in stored] == []


def test_a_typed_quota_is_understood_or_refused():
    typed = {"50GB": 50 * 10**9, " 1.5 tib": 3 * 2**39, "0": 0, "": None, "Default": None}
    assert {text: typed_quota(text) for text in typed} == typed
    for quota in (None, 0, 1, 8_199_999_999, 2**53 - 1):
        assert typed_quota(quota_as_typed(quota)) == quota
    for text in ("50", "1,000 GB", "1,5 GB", "-1 GB", "5 GB or so", "1e3 GB"):
        with pytest.raises(InputError, match="with its unit"):
            typed_quota(text)
