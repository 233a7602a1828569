-- A database as stored format 2 wrote it. Never edit this: later formats must open it whole.
BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'segue','create_conversations','2026-12-30 04:13:38.894416+00:00');
INSERT INTO "_sqlite_migrations" VALUES(2,'segue','add_choices','2026-12-30 04:13:38.900906+00:00');
CREATE TABLE "conversations" (
   "id" TEXT PRIMARY KEY,
   "owner" TEXT,
   "created" TEXT,
   "system" TEXT,
   "seed" INTEGER,
   "target" TEXT,
   "since" INTEGER,
   "hidden" INTEGER
);
INSERT INTO "conversations" VALUES('c1','ann','2026-01-01T00:00:00+00:00','route',7,'volcano',0,0);
CREATE TABLE "turns" (
   "conversation" TEXT REFERENCES "conversations"("id"),
   "number" INTEGER,
   "message" TEXT,
   "reply" TEXT,
   "target" TEXT,
   "phase" TEXT,
   "source" TEXT,
   "keyword" TEXT,
   "routes" TEXT,
   "links" TEXT,
   "offer" TEXT,
   "retries" INTEGER, "choices" TEXT NOT NULL DEFAULT '{}', "played" INTEGER NOT NULL DEFAULT 0,
   PRIMARY KEY ("conversation", "number")
);
INSERT INTO "turns" VALUES('c1',0,'my dog''); drop table turns; --','Do you like the park?','volcano','steering','dog','park','[["dog", "park", "volcano"]]','[{"head": "dog", "relation": "AtLocation", "tail": "park", "weight": 2.0, "origin": "ConceptNet"}]',NULL,0,'{}',0);
INSERT INTO "turns" VALUES('c1',1,'my dog''); drop table turns; --','Do you like the park?','volcano','steering','dog','park','[["dog", "park", "volcano"]]','[{"head": "dog", "relation": "AtLocation", "tail": "park", "weight": 2.0, "origin": "ConceptNet"}]',NULL,0,'{"park": 0.75, "walk": 0.25}',1);
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX "idx_conversations_owner_created"
    ON "conversations" ("owner", "created");
COMMIT;
