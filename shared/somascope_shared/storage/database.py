"""Transactions on the record."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.orm import Session

BUSY_TIMEOUT_S = 60
PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")


class Database:
    """Both kinds of transaction block: call them off the event loop, and keep writes short."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        self.engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": BUSY_TIMEOUT_S, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(writing=True)

    def read(self) -> Session:
        """A consistent view, for a `with` block."""
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """The one write transaction in the whole suite, on disk by the time the block ends."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def forget_deleted(self) -> None:
        """Empty the write-ahead log, which holds old copies of deleted rows."""
        self.execute_outside_transaction("PRAGMA wal_checkpoint(TRUNCATE)")

    def snapshot(self, target: Path) -> None:
        """Write a consistent copy, while others go on writing."""
        target.touch(mode=0o600)
        self.execute_outside_transaction("VACUUM INTO ?", str(target))

    def execute_outside_transaction(self, statement: str, *parameters: str) -> None:
        with self.engine.connect() as connection:
            connection.connection.cursor().execute(statement, parameters).fetchall()


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    # A plain BEGIN that reads and then writes fails at once, without waiting, if another wrote.
    writing = connection.get_execution_options().get("writing")
    connection.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")
