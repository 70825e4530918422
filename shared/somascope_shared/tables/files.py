from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from somascope_shared.tables.base import Base, Record


class StoredFile(Record):
    """A file in the store. It lives for as long as any row has a foreign key to it."""

    __tablename__ = "files"
    kind = "file"

    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]


class Installation(Base):
    """One row, whose id the file store holds too."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)
