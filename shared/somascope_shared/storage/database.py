"""Transactions on the record, which behave alike on SQLite and on PostgreSQL.

Readers see one moment, and writers go one at a time. Code that checks and then changes something
therefore needs no row locks and no retries.
"""

import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.orm import Session
from sqlalchemy.schema import Table

from somascope_shared.errors import Conflict, Refusal, StoreUnavailable

PATIENCE_S = 60
"""How long a writer waits for its turn, and how long a silent one may keep it."""


class Database(ABC):
    """Both kinds of transaction block: call them off the event loop, and keep writes short."""

    def __init__(self, engine: Engine, name: str) -> None:
        self.engine, self.name = engine, name
        self._turn = threading.RLock()  # so that a process's waiting writers hold no connections
        self._writer = engine.execution_options(writing="durably")
        self._hasty_writer = engine.execution_options(writing="hastily")
        event.listen(engine, "begin", self._begin)

    def read(self) -> Session:
        """A consistent view, for a `with` block."""
        return Session(self.engine)

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Session]:
        """The one write transaction in the whole suite, on disk by the time the block ends.

        One that need not be `durable` gets there with the next that is.
        """
        writer = self._writer if durable else self._hasty_writer
        with self._turn, Session(writer, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def restructuring(self) -> Iterator[Connection]:
        """A write transaction that may also make, rebuild and fill tables."""
        with self.write() as session:
            yield session.connection()

    @abstractmethod
    def forget_deleted(self) -> None:
        """Remove what copies of deleted rows can be removed."""

    @abstractmethod
    def resume_numbering(self, connection: Connection, table: Table) -> None:
        """Let a table's automatic ids go on after those of rows that were copied in."""

    @abstractmethod
    def _begin(self, connection: Connection) -> None: ...


class Sqlite(Database):
    PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")

    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
        engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": PATIENCE_S, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        super().__init__(engine, str(path))
        event.listen(engine, "connect", self._configure)

    @contextmanager
    def restructuring(self) -> Iterator[Connection]:
        with self._writer.connect() as connection:
            connection.detach()
            # Rebuilding a table with foreign keys on would cascade and delete its children.
            _raw(connection, "PRAGMA foreign_keys=OFF")
            with connection.begin():
                yield connection
                if _raw(connection, "PRAGMA foreign_key_check"):
                    detail = f"This would break links between rows, so {self.name} is unchanged."
                    raise Conflict("broken_links", detail)

    def forget_deleted(self) -> None:
        with self.engine.connect() as connection:
            _raw(connection, "PRAGMA wal_checkpoint(TRUNCATE)")

    def resume_numbering(self, connection: Connection, table: Table) -> None:
        """SQLite goes on from the highest id by itself."""

    def _begin(self, connection: Connection) -> None:
        # A plain BEGIN that reads and then writes fails at once, without waiting, if another wrote.
        if writing := connection.get_execution_options().get("writing"):
            _raw(connection, f"PRAGMA synchronous={'FULL' if writing == 'durably' else 'NORMAL'}")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            _raw(connection, "BEGIN")

    def _configure(self, connection: sqlite3.Connection, _: object) -> None:
        for pragma in self.PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")


class Postgres(Database):
    WRITERS_LOCK = int.from_bytes(b"soma")

    def __init__(self, url: URL) -> None:
        engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            # Statements are not prepared, so that a transaction pooler may stand in between.
            connect_args={"connect_timeout": 5, "prepare_threshold": None},
            isolation_level="REPEATABLE READ",
            pool_size=3,
            max_overflow=5,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        super().__init__(engine, url.set(query={}).render_as_string(hide_password=True))
        event.listen(engine, "handle_error", self._explain)

    def forget_deleted(self) -> None:
        """The server's own vacuum reclaims them."""

    def resume_numbering(self, connection: Connection, table: Table) -> None:
        if (column := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(select(func.setval(sequence, func.max(column))))

    def _begin(self, connection: Connection) -> None:
        # Each statement must see what was committed while this waited for the lock. The timeout
        # frees the lock of a machine that went down holding it.
        if writing := connection.get_execution_options().get("writing"):
            connection.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;"
                f"SET LOCAL idle_in_transaction_session_timeout = '{PATIENCE_S}s';"
                f"{'' if writing == 'durably' else 'SET LOCAL synchronous_commit = off;'}"
                f"SELECT pg_advisory_xact_lock({self.WRITERS_LOCK})"
            )

    @staticmethod
    def _explain(context: ExceptionContext) -> None:
        if not context.is_pre_ping and (context.is_disconnect or context.connection is None):
            raise StoreUnavailable("The database") from context.original_exception
        if "cannot contain NUL" in str(context.original_exception):
            raise Refusal("invalid_request", "A name or id holds a NUL character. Remove it.")


def _raw(connection: Connection, statement: str) -> list[object]:
    """Run a statement without SQLAlchemy starting a transaction for it."""
    rows: list[object] = connection.connection.cursor().execute(statement).fetchall()
    return rows
