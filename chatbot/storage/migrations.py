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


@migrations()
def create_studies(db: Database) -> None:
    for table in (
        "studies (name text primary key, created text, paired integer, wanted integer,"
        " closed integer)",
        "own_scores (id integer primary key,"
        " conversation text references conversations(id) on delete cascade,"
        " since integer, g_coh integer, effectiveness integer, unique (conversation, since))",
        # What a rater is shown: a dialogue or a pair. `given` is set if a visitor gave it.
        "items (id integer primary key autoincrement, study text references studies(name),"
        " difficulty text, first text, second text,"
        " given integer references own_scores(id) on delete cascade,"
        " rated integer default 0, flagged integer default 0)",
        "raters (id integer primary key, name text, code text unique, practised integer)",
        "sheets (rater integer references raters(id), study text, number integer,"
        " item integer references items(id) on delete cascade, swapped integer,"
        " state text, shown real, seconds real, g_coh integer, effectiveness integer,"
        " better text, comment text, primary key (rater, study, number), unique (item, rater))",
    ):
        db.execute(f"create table {table}")
    db.table("items").create_index(["study", "rated"])
    db.table("items").create_index(["given"])
    db.table("sheets").create_index(["study", "state"])


@migrations()
def add_writer(db: Database) -> None:
    db.table("conversations").add_column("writer", str)


@migrations()
def add_turn_system(db: Database) -> None:
    db.table("turns").add_column("system", str)


@migrations()
def add_undone(db: Database) -> None:
    db.table("changes").add_column("undone", int, not_null_default=0)


@migrations()
def add_act(db: Database) -> None:
    db.table("turns").add_column("act", str)


@migrations()
def add_avoided(db: Database) -> None:
    db.table("turns").add_column("avoided", str, not_null_default="[]")


@migrations()
def add_facts(db: Database) -> None:
    db.table("turns").add_column("facts", str, not_null_default="[]")


@migrations()
def add_turn_time(db: Database) -> None:
    db.table("turns").add_column("created", str)


@migrations()
def create_bots(db: Database) -> None:
    db.table("conversations").add_column("targets", str, not_null_default="[]")
    db.table("conversations").add_column("ordered", int, not_null_default=0)
    db.table("turns").add_column("unanswered", str)
    # `key` names its copy of the workspace, and owns its chats. A withdrawn bot has no link.
    db.execute(
        "create table bots (workspace text primary key, key text unique, link text unique,"
        " name text, greeting text, targets text, ordered integer, version integer, updated text)"
    )


@migrations()
def add_rubrics_and_crowds(db: Database) -> None:
    db.table("studies").add_column("rubric", str)  # Null for TopKG's.
    db.table("items").add_column("expected", str)  # Set for an attention check.
    db.table("sheets").add_column("scores", str, not_null_default="{}")
    for statement in (
        "update sheets set scores = json_object('g_coh', g_coh, 'effectiveness', effectiveness)"
        " where g_coh is not null",
        "alter table sheets drop column g_coh",
        "alter table sheets drop column effectiveness",
        # A participant is a rater of one study, whose name is their id on the crowd's platform.
        "alter table raters add column study text references studies(name)",
        "alter table raters add column completion text",
        "create unique index participants on raters (study, name collate nocase)",
        "create table crowds (study text primary key references studies(name), link text unique,"
        " quota integer, checks integer, code text)",
        "create table exclusions (study text references studies(name),"
        " rater integer references raters(id), primary key (study, rater))",
    ):
        db.execute(statement)


@migrations()
def drop_old_models(db: Database) -> None:
    """An adaptation of older weights is now learned again, so those weights need no keeping."""
    db.execute("alter table adaptations rename to old_adaptations")
    db.execute(
        "create table adaptations (change integer unique references changes(id) on delete cascade,"
        " model text, shifts blob, report text)"
    )
    db.execute("insert into adaptations select change, model, shifts, report from old_adaptations")
    db.execute("drop table old_adaptations")
    db.execute("drop table models")
