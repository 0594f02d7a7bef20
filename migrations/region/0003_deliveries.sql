CREATE TABLE "deliveries" (
	"project_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"webhook" text COLLATE "C" NOT NULL,
	"member_id" text COLLATE "C",
	"outcome" text COLLATE "C" NOT NULL,
	"sender_hash" text COLLATE "C",
	"count" integer NOT NULL,
	"entry" text NOT NULL,
	"input" text,
	CONSTRAINT "deliveries_project_id_id_pk" PRIMARY KEY("project_id","id")
);
--> statement-breakpoint
CREATE INDEX "deliveries_by_webhook" ON "deliveries" USING btree ("project_id","webhook","id");--> statement-breakpoint
CREATE INDEX "deliveries_by_sender" ON "deliveries" USING btree ("project_id","sender_hash") WHERE sender_hash IS NOT NULL;--> statement-breakpoint
CREATE INDEX "deliveries_by_outcome" ON "deliveries" USING btree ("project_id","outcome","id") WHERE outcome <> 'accepted';--> statement-breakpoint
CREATE INDEX "deliveries_by_member" ON "deliveries" USING btree ("project_id","member_id","id") WHERE member_id IS NOT NULL;