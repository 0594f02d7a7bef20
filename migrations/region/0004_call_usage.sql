CREATE TABLE "call_usage" (
	"project_id" text COLLATE "C" NOT NULL,
	"day" text COLLATE "C" NOT NULL,
	"holder_id" text COLLATE "C" NOT NULL,
	"workflow_name" text COLLATE "C" NOT NULL,
	"tool_name" text COLLATE "C" NOT NULL,
	"external_user_id" text,
	"count" bigint NOT NULL,
	CONSTRAINT "call_usage_key" PRIMARY KEY("project_id","day","holder_id","workflow_name","tool_name")
);
--> statement-breakpoint
CREATE INDEX "call_usage_by_holder" ON "call_usage" USING btree ("project_id","holder_id","day");