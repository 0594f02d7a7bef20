CREATE TABLE "foldwork_directory"."audit" (
	"scope_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"action" text COLLATE "C" NOT NULL,
	"entry" text NOT NULL,
	CONSTRAINT "audit_scope_id_id_pk" PRIMARY KEY("scope_id","id")
);
