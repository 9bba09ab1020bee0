from tests.presence.ward import migrated_database

__all__ = ["migrated_database"]
