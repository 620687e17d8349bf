"""Guessing is slowed, and the person whose name is guessed at is not."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from posterity.errors import InputError
from posterity_service.operations.accounts import passwords, signing_in
from posterity_service.operations.accounts.requests import PasswordChange
from posterity_service.operations.accounts.signing_in import Browser
from posterity_service.operations.errors import TooSoonError
from posterity_store.accounts import sign_in_limits
from posterity_store.models.accounts import SignInLimit

PASSWORD = "seven quiet geese"


@pytest.fixture
def lab(bench, quick_hashes, monkeypatch):
    """Ada has a password, and the clock moves only by `wait`."""
    monkeypatch.setattr(sign_in_limits, "DatabaseClock", lambda: func.abs(1e9))
    passwords.change_password(bench.caller, PasswordChange(password=PASSWORD))
    return bench.caller


def guess(lab, password="wrong", name="ada", address="192.0.2.1", mark=""):
    """Return `in`, `wrong`, or the seconds to wait."""
    try:
        signing_in.by_password(lab, name, password, Browser(address, mark))
    except TooSoonError as refusal:
        return refusal.seconds
    except InputError:
        return "wrong"
    return "in"


def wait(lab, seconds):
    with lab.database.writing() as session:
        session.execute(update(SignInLimit).values(forgiven_at=SignInLimit.forgiven_at - seconds))


@pytest.mark.parametrize("name", ["ada", "nobody"])
def test_five_guesses_come_at_once_and_then_one_a_minute(lab, name):
    assert [guess(lab, name=name) for _ in range(7)] == [*["wrong"] * 5, 60, 60]
    assert guess(lab, PASSWORD, name.upper()) == 60
    wait(lab, 45)
    assert guess(lab, name=name) == 15
    wait(lab, 15)
    assert [guess(lab, name=name) for _ in range(2)] == ["wrong", 60]


def test_guesses_that_are_sent_together_get_no_further(lab):
    with ThreadPoolExecutor(12) as pool:
        answers = Counter(pool.map(lambda _: guess(lab), range(24)))

    assert answers == {"wrong": 5, 60: 19}


def test_the_right_password_costs_nothing(lab):
    assert {guess(lab, PASSWORD) for _ in range(8)} == {"in"}


def test_a_stranger_who_never_stops_holds_up_nobody_elsewhere(lab):
    for _ in range(30):
        while guess(lab) == "wrong":
            pass
        wait(lab, 60)

    assert guess(lab, PASSWORD, address="192.0.2.2") == "in"


def test_many_addresses_share_one_limit_which_spares_a_known_browser(lab):
    laptop = signing_in.by_password(lab, "ada", PASSWORD, Browser("198.51.100.1")).mark
    answers = [guess(lab, address=f"192.0.2.{host}") for host in range(22)]

    assert answers == [*["wrong"] * 20, 30, 30]
    assert guess(lab, PASSWORD, mark=laptop) == "in"
    assert [guess(lab, mark=laptop) for _ in range(6)] == [*["wrong"] * 5, 60]


def test_a_mark_that_is_forged_or_from_an_old_password_earns_no_more_guesses(lab):
    mark = signing_in.by_password(lab, "ada", PASSWORD, Browser("192.0.2.1")).mark
    assert [guess(lab) for _ in range(6)][-1] == 60
    assert (guess(lab, mark=mark), guess(lab, mark=f"é{mark}")) == ("wrong", 60)

    passwords.change_password(lab, PasswordChange(current=PASSWORD, password=PASSWORD[::-1]))

    assert guess(lab, mark=mark) == 60


def test_trying_many_names_is_slowed_and_leaves_nothing_for_long(lab):
    def rows():
        with lab.database.reading() as session:
            return session.scalar(select(func.count()).select_from(SignInLimit))

    assert Counter(guess(lab, name=f"name {n}") for n in range(40)) == {"wrong": 30, 10: 10}
    assert rows() == 1 + 2 * 30
    wait(lab, 600)
    guess(lab)
    assert rows() == 3


def test_an_unknown_name_costs_a_hash_like_any_other(lab, quick_hashes):
    quick_hashes.clear()
    guess(lab, name="nobody")

    assert quick_hashes == ["wrong"]


def test_a_stolen_token_cannot_guess_the_password_freely(lab):
    def refusal():
        with pytest.raises(InputError) as raised:
            passwords.change_password(lab, PasswordChange(current="no", password=PASSWORD))
        return raised.type

    assert [refusal() for _ in range(6)] == [*[InputError] * 5, TooSoonError]
