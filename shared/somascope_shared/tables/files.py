from sqlalchemy import BigInteger
from sqlalchemy.orm import Mapped, mapped_column

from somascope_shared.tables.base import Record


class StoredFile(Record):
    """A file in the store. It lives for as long as any row has a foreign key to it."""

    __tablename__ = "files"
    kind = "file"

    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
