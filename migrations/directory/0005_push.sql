CREATE TABLE "foldwork_directory"."push_keys" (
	"id" text PRIMARY KEY NOT NULL,
	"public_key" text NOT NULL,
	"sealed_private_key" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."push_subscriptions" (
	"id" text PRIMARY KEY NOT NULL,
	"member_id" text NOT NULL,
	"session_id" text,
	"token_hash" text,
	"name" text NOT NULL,
	"host" text NOT NULL,
	"endpoint_sha256" text NOT NULL,
	"sealed_target" text NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
ALTER TABLE "foldwork_directory"."push_subscriptions" ADD CONSTRAINT "push_subscriptions_member_id_members_id_fk" FOREIGN KEY ("member_id") REFERENCES "foldwork_directory"."members"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."push_subscriptions" ADD CONSTRAINT "push_subscriptions_session_id_sessions_id_fk" FOREIGN KEY ("session_id") REFERENCES "foldwork_directory"."sessions"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."push_subscriptions" ADD CONSTRAINT "push_subscriptions_token_hash_member_tokens_hash_fk" FOREIGN KEY ("token_hash") REFERENCES "foldwork_directory"."member_tokens"("hash") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE UNIQUE INDEX "push_subscriptions_by_member" ON "foldwork_directory"."push_subscriptions" USING btree ("member_id","endpoint_sha256");--> statement-breakpoint
CREATE INDEX "push_subscriptions_by_session" ON "foldwork_directory"."push_subscriptions" USING btree ("session_id");--> statement-breakpoint
CREATE INDEX "push_subscriptions_by_token" ON "foldwork_directory"."push_subscriptions" USING btree ("token_hash");