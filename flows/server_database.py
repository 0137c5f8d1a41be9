"""A new database for the workspace's Prefect server.

Prefect's own way sends each of its migrations' 8,000 statements through an event loop and a thread. The same
migrations, run directly in memory, take less than half as long.
"""

import sqlite3
import warnings
from contextlib import closing
from pathlib import Path

import sqlalchemy
from alembic.migration import MigrationContext
from alembic.operations import Operations
from alembic.script import ScriptDirectory
from prefect.server.database import provide_database_interface

from steelflow.workspace import replacing


def create(path: Path) -> None:
    database = provide_database_interface()
    scripts = ScriptDirectory(
        database.orm.versions_dir.parents[1], version_locations=[database.orm.versions_dir]
    )
    with closing(sqlite3.connect(":memory:")) as memory:
        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: memory)
        with engine.connect() as connection, warnings.catch_warnings(action="ignore"):
            options = {"target_metadata": database.Base.metadata, "transactional_ddl": True}
            context = MigrationContext.configure(connection, opts=options)
            with Operations.context(context), context.begin_transaction():
                for revision in reversed(list(scripts.walk_revisions())):
                    revision.module.upgrade()
                context.stamp(scripts, "head")
        with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as file:
            memory.backup(file)
