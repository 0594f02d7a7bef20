CREATE TABLE "audit" (
	"scope_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"action" text COLLATE "C" NOT NULL,
	"entry" text NOT NULL,
	CONSTRAINT "audit_scope_id_id_pk" PRIMARY KEY("scope_id","id")
);
--> statement-breakpoint
ALTER TABLE "runs" ADD COLUMN "caller_id" text COLLATE "C";--> statement-breakpoint
CREATE INDEX "runs_by_caller" ON "runs" USING btree ("project_id","caller_id","id") WHERE caller_id IS NOT NULL;