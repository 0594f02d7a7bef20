CREATE TABLE "foldwork_directory"."client_tokens" (
	"access_hash" text PRIMARY KEY NOT NULL,
	"refresh_hash" text NOT NULL,
	"parent_hash" text NOT NULL,
	"connected_id" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."connected_clients" (
	"id" text PRIMARY KEY NOT NULL,
	"member_id" text NOT NULL,
	"project_id" text,
	"client_id" text NOT NULL,
	"name" text NOT NULL,
	"redirect_uri" text NOT NULL,
	"family_hash" text NOT NULL,
	"presented_hash" text NOT NULL,
	"refreshed_at" timestamp with time zone NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "connected_clients_family_hash_unique" UNIQUE("family_hash")
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."client_registrations" (
	"digest" text PRIMARY KEY NOT NULL,
	"name" text NOT NULL,
	"redirect_uris" jsonb NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
ALTER TABLE "foldwork_directory"."client_tokens" ADD CONSTRAINT "client_tokens_connected_id_connected_clients_id_fk" FOREIGN KEY ("connected_id") REFERENCES "foldwork_directory"."connected_clients"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."connected_clients" ADD CONSTRAINT "connected_clients_member_id_members_id_fk" FOREIGN KEY ("member_id") REFERENCES "foldwork_directory"."members"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."connected_clients" ADD CONSTRAINT "connected_clients_project_id_projects_id_fk" FOREIGN KEY ("project_id") REFERENCES "foldwork_directory"."projects"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "client_tokens_by_client" ON "foldwork_directory"."client_tokens" USING btree ("connected_id","expires_at");--> statement-breakpoint
CREATE INDEX "connected_clients_by_member" ON "foldwork_directory"."connected_clients" USING btree ("member_id");--> statement-breakpoint
CREATE INDEX "client_registrations_by_expiry" ON "foldwork_directory"."client_registrations" USING btree ("expires_at");