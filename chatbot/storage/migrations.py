"""The stored formats: each migration makes the next one."""

from sqlite_utils import Database, Migrations

# Append only: a released migration is never edited or renamed.
migrations = Migrations("segue")


@migrations()
def create_conversations(db: Database) -> None:
    columns = {"id": str, "owner": str, "created": str, "system": str, "seed": int, "target": str}
    db.table("conversations").create({**columns, "since": int, "hidden": int}, pk="id")
    db.table("conversations").create_index(["owner", "created"])
    texts = "message reply target phase source keyword routes links offer".split()
    db.table("turns").create(
        {"conversation": str, "number": int, **dict.fromkeys(texts, str), "retries": int},
        pk=("conversation", "number"),
        foreign_keys=[("conversation", "conversations", "id")],
    )


@migrations()
def add_choices(db: Database) -> None:
    db.table("turns").add_column("choices", str, not_null_default="{}")
    db.table("turns").add_column("played", int, not_null_default=0)


@migrations()
def create_workspaces(db: Database) -> None:
    db.table("conversations").add_column("workspace", str)
    db.execute("update conversations set workspace = 'browser:' || owner where length(owner) = 64")
    # An id is never used again, so the last of a workspace's changes stands for its whole state.
    db.execute(
        "create table changes "
        "(id integer primary key autoincrement, workspace text, created text, summary text)"
    )
    db.table("changes").create_index(["workspace", "id"])
    db.table("models").create({"id": str, "weights": bytes}, pk="id")
    of_a_change = "change integer references changes(id) on delete cascade"
    for table, columns in {
        "edits": "action text, head text, relation text, tail text, weight real",
        "meanings": "concept text, vector blob",
        "adaptations": "model text references models(id), shifts blob, report text",
    }.items():
        db.execute(f"create table {table} ({of_a_change}, {columns})")
        db.table(table).create_index(["change"], unique=table == "adaptations")
