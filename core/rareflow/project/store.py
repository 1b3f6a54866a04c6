"""Opening a project, and its transactions. The sibling modules read and write its tables."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path

from sqlite_utils import Database

from rareflow.errors import RareflowError
from rareflow.project.migrations import MIGRATIONS

AnyPath = str | PathLike[str]
DATABASE = "project.sqlite"
_PATIENCE = 120  # seconds to wait for another writer
_PAGE_BYTES = 32_768  # nearly all of a project is large blobs


@dataclass(frozen=True)
class Project:
    """One connection, for one thread."""

    folder: Path
    db: Database

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes, or none. An inner block can fail without undoing the outer one."""
        connection = self.db.conn
        inner = connection.in_transaction
        connection.execute("savepoint step" if inner else "begin immediate")
        try:
            yield
            connection.execute("release step" if inner else "commit")
        except BaseException:
            if connection.in_transaction:  # a full disk rolls back by itself
                for statement in ("rollback to step", "release step") if inner else ("rollback",):
                    connection.execute(statement)
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads in the block see one state, whatever other processes commit meanwhile."""
        self.db.conn.execute("savepoint snapshot")
        try:
            yield
        finally:
            self.db.conn.execute("release snapshot")


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def is_project(folder: AnyPath) -> bool:
    return (Path(folder) / DATABASE).is_file()


@contextmanager
def open_project(folder: AnyPath, create: bool = False) -> Iterator[Project]:
    """Open a project. A failure of its storage inside the block becomes an error that names the cause."""
    folder = Path(folder)
    if not create and not is_project(folder):
        raise RareflowError(f"{folder} is not a Rareflow project: import files to create one.")
    if folder.is_file():
        raise RareflowError(f"{folder} is a file, and a project is a folder: name the project first.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(
            sqlite3.connect(folder / DATABASE, timeout=_PATIENCE, isolation_level=None)
        ) as connection:
            project = Project(folder, Database(connection, execute_plugins=False))
            _upgrade(project)
            connection.execute("pragma synchronous = normal")  # with WAL, still safe against any crash
            yield project
    except (sqlite3.Error, OSError) as error:
        raise RareflowError(_explain(folder, error)) from error


def _version(project: Project) -> int:
    version: int = project.db.execute("pragma user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise RareflowError(
            f"{project.folder} was saved by a newer Rareflow (format {version}; this one reads up to "
            f"{len(MIGRATIONS)}): upgrade Rareflow to open it."
        )
    return version


def _upgrade(project: Project) -> None:
    if _version(project) == len(MIGRATIONS):
        return
    project.db.execute(f"pragma page_size = {_PAGE_BYTES}")
    _use_wal(project.db.conn)
    with project.transaction():
        for migration in MIGRATIONS[_version(project) :]:  # another process may have come first
            migration(project.db)
        project.db.execute(f"pragma user_version = {len(MIGRATIONS)}")


def _use_wal(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for the lock that this switch needs."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            connection.execute("pragma journal_mode = wal")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def _explain(folder: Path, error: sqlite3.Error | OSError) -> str:
    if isinstance(error, OSError):
        return f"Cannot use {error.filename or folder}: {error.strerror or error}."
    causes = {
        sqlite3.SQLITE_FULL: "the disk is full. Finished work is kept",
        sqlite3.SQLITE_IOERR: "the disk is full or failing. Finished work is kept",
        sqlite3.SQLITE_BUSY: "another process is writing to it. Try again when that ends",
        sqlite3.SQLITE_NOTADB: f"its {DATABASE} is not a database",
    }
    return f"Cannot use {folder}: {causes.get(getattr(error, 'sqlite_errorcode', 0) & 0xFF, error)}."
