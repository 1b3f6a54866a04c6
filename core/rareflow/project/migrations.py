"""The schema. A project's format version is the number of migrations that it has been through.

Never edit a released migration: append another.
"""

from sqlite_utils import Database


def m001_initial(db: Database) -> None:
    db.create_table(
        "captures",
        {"id": int, "path": str, "sha256": str, "label": str, "tally": str, "warning": str},
        pk="id",
    ).create_index(["sha256"], unique=True)
    # SQLite reaches a column by way of those before it, so the large and rarely read ones come last.
    db.create_table(
        "batches",
        {
            "id": int,
            "capture_id": int,
            "first_session": int,
            "session_count": int,
            **dict.fromkeys(("sessions", "text", "records", "packets", "heads"), bytes),
        },
        pk="id",
        foreign_keys=[("capture_id", "captures", "id")],
    )
    db.create_table(
        "label_edits",
        {"id": int, "description": str, "names": str, "sessions": bytes, "codes": bytes},
        pk="id",
    )
    db.create_table(
        "synthetic_sets",
        {"id": int, "created": str, "recipe": str, "labels_hash": str, "counts": str, "split": bytes},
        pk="id",
    )
    db.create_table(
        "synthetic_batches",
        {"id": int, "set_id": int, "arrays": bytes},
        pk="id",
        foreign_keys=[("set_id", "synthetic_sets", "id")],
    )
    db.create_table(
        "evaluations",
        {"id": int, "set_id": int, "created": str, "result": str},
        pk="id",
        foreign_keys=[("set_id", "synthetic_sets", "id")],
    )


def m002_experiments(db: Database) -> None:
    db.execute("alter table synthetic_sets add column making text")
    db.create_table(
        "reports",
        {"id": int, "set_id": int, "created": str, "name": str, "report": str},
        pk="id",
        foreign_keys=[("set_id", "synthetic_sets", "id")],
    )


def m003_flow_tables(db: Database) -> None:
    db.execute("alter table synthetic_sets add column columns text")
    db.create_table(
        "sheets",
        {"capture_id": int, "label_overrides": int},
        pk="capture_id",
        foreign_keys=[("capture_id", "captures", "id")],
    )
    db.create_table("column_choices", {"key": str, "role": str}, pk="key")


def m004_reports_without_a_set(db: Database) -> None:
    db.execute("alter table reports add column labels_hash text")


def m005_predictions(db: Database) -> None:
    db.execute("alter table evaluations add column tested blob")


MIGRATIONS = (m001_initial, m002_experiments, m003_flow_tables, m004_reports_without_a_set, m005_predictions)
