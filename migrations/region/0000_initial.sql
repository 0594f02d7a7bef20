CREATE TABLE "batch_item_pages" (
	"project_id" text COLLATE "C" NOT NULL,
	"run_id" text COLLATE "C" NOT NULL,
	"step" integer NOT NULL,
	"last_ordinal" bigint NOT NULL,
	"failed" integer NOT NULL,
	"skipped" integer NOT NULL,
	"items" text NOT NULL,
	CONSTRAINT "batch_item_pages_project_id_run_id_step_last_ordinal_pk" PRIMARY KEY("project_id","run_id","step","last_ordinal")
);
--> statement-breakpoint
CREATE TABLE "run_log_pages" (
	"project_id" text COLLATE "C" NOT NULL,
	"run_id" text COLLATE "C" NOT NULL,
	"last_sequence" integer NOT NULL,
	"entries" text NOT NULL,
	CONSTRAINT "run_log_pages_project_id_run_id_last_sequence_pk" PRIMARY KEY("project_id","run_id","last_sequence")
);
--> statement-breakpoint
CREATE TABLE "runs" (
	"project_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"revision" integer NOT NULL,
	"workflow_name" text COLLATE "C" NOT NULL,
	"status" text COLLATE "C" NOT NULL,
	"ended_at_ms" bigint,
	"input" text NOT NULL,
	"value" text NOT NULL,
	"state" text NOT NULL,
	"log" text,
	"correlation_key" text COLLATE "C",
	"error_text" text,
	"root_id" text COLLATE "C",
	CONSTRAINT "runs_project_id_id_pk" PRIMARY KEY("project_id","id")
);
--> statement-breakpoint
CREATE INDEX "runs_by_workflow" ON "runs" USING btree ("project_id","workflow_name","id");--> statement-breakpoint
CREATE INDEX "runs_by_status" ON "runs" USING btree ("project_id","status","id");--> statement-breakpoint
CREATE INDEX "runs_not_completed" ON "runs" USING btree ("project_id","workflow_name","status","id") WHERE status <> 'completed';--> statement-breakpoint
CREATE INDEX "runs_live" ON "runs" USING btree ("project_id","id") WHERE ended_at_ms IS NULL;--> statement-breakpoint
CREATE INDEX "runs_with_error" ON "runs" USING btree ("project_id","id") WHERE error_text IS NOT NULL;--> statement-breakpoint
CREATE INDEX "runs_by_key" ON "runs" USING btree ("project_id",md5(correlation_key),"id") WHERE correlation_key IS NOT NULL;--> statement-breakpoint
CREATE INDEX "runs_by_root" ON "runs" USING btree ("project_id","root_id","id") WHERE root_id IS NOT NULL;