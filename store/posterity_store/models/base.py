"""What every table shares."""

from datetime import datetime
from typing import Any, ClassVar

from sqlalchemy import JSON, Double, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from posterity_store.columns import CleanText, UtcTime, WholeNumber, now

_Json = JSON(none_as_null=True)  # not JSONB, which reorders keys and rewrites numbers


def always_joined() -> Mapped[Any]:
    # Never nested in an outer join, for which SQLite would copy the whole table at each query.
    return relationship(lazy="joined", innerjoin="unnested")  # type: ignore[arg-type]


class Base(DeclarativeBase):
    # SQLite can only alter constraints that have names.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: WholeNumber,
        float: Double,
        str: CleanText,
        datetime: UtcTime,
        dict[str, Any]: _Json,
        list[str]: _Json,
    }


class Numbered(Base):
    __abstract__ = True

    id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)


class Dated(Numbered):
    __abstract__ = True

    created_at: Mapped[datetime] = mapped_column(default=now, sort_order=-1)
