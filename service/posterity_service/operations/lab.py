"""What every operation is given."""

from dataclasses import dataclass

from posterity_store.access import Access
from posterity_store.database import Database
from posterity_store.settings import Settings
from posterity_store.storage import Storage, storage_for
from posterity_worker.broker import Notifier, celery_app


@dataclass(frozen=True, kw_only=True)
class Lab:
    """The server's connections."""

    settings: Settings
    database: Database
    storage: Storage
    notifier: Notifier

    @classmethod
    def open(cls, settings: Settings) -> "Lab":
        return cls(
            settings=settings,
            database=Database(settings.database),
            storage=storage_for(settings),
            notifier=Notifier(celery_app(settings)),
        )

    def caller(self, user_id: int) -> "Caller":
        return Caller(
            settings=self.settings,
            database=self.database,
            storage=self.storage,
            notifier=self.notifier,
            access=Access(user_id),
        )


@dataclass(frozen=True, kw_only=True)
class Caller(Lab):
    """The lab as one user may use it."""

    access: Access
