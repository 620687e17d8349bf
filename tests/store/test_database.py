"""What the queue assumes of a connection, whatever the database's own settings."""

from contextlib import ExitStack, closing

import pytest
from sqlalchemy import event, func, select, text

from posterity_store.accounts.users import ensure_user
from posterity_store.database import Database
from posterity_store.models.accounts import User


@pytest.mark.parametrize("stack", ["lab"])
def test_a_writer_sees_what_was_committed_while_it_waited(database, settings):
    with database.writing() as session:
        stricter = "SET default_transaction_isolation = 'repeatable read'"
        session.execute(text(f"ALTER DATABASE {settings.database.database} {stricter}"))
    users = select(func.count(User.id))

    with closing(Database(settings.database)) as anew, anew.writing() as waiting:
        assert waiting.scalar(users) == 0
        with database.writing() as other:
            ensure_user(other, "ada")
        assert waiting.scalar(users) == 1


def test_sixteen_requests_at_once_keep_their_connections_for_the_next(database):
    closed = []
    event.listen(database.engine, "close", lambda connection, _: closed.append(connection))

    with ExitStack() as requests:
        for _ in range(16):
            requests.enter_context(database.reading()).execute(select(1))

    assert closed == []
