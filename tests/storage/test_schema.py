from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from app.storage.database import Database
from app.storage.migrate import SCHEMA_REVISION, migrate, schema_revision
from app.storage.schema import metadata
from hereabouts.errors import ConflictError


@pytest.fixture
def database(settings):
    with closing(Database.of(settings)) as opened:
        migrate(opened)
        yield opened


def test_the_migrations_build_the_tables_that_the_code_expects(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert schema_revision(connection) == SCHEMA_REVISION


def test_a_newer_releases_database_is_left_alone(database):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer"):
        migrate(database)
