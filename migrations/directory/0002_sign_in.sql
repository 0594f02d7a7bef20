CREATE TABLE "foldwork_directory"."accounts" (
	"id" text PRIMARY KEY NOT NULL,
	"user_id" text NOT NULL,
	"account_id" text NOT NULL,
	"provider_id" text NOT NULL,
	"password" text,
	"access_token" text,
	"refresh_token" text,
	"id_token" text,
	"access_token_expires_at" timestamp with time zone,
	"refresh_token_expires_at" timestamp with time zone,
	"scope" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."attempts" (
	"key" text PRIMARY KEY NOT NULL,
	"count" integer NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."identities" (
	"user_id" text PRIMARY KEY NOT NULL,
	"provider_id" text NOT NULL,
	"subject" text NOT NULL,
	"grant_id" text NOT NULL,
	"sealed_tokens" text,
	"vouched_at" timestamp with time zone NOT NULL,
	"ask_after" timestamp with time zone NOT NULL,
	"is_asking" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."invitations" (
	"id" text PRIMARY KEY NOT NULL,
	"hash" text NOT NULL,
	"organization_id" text NOT NULL,
	"email" text NOT NULL,
	"role" text NOT NULL,
	"projects" jsonb NOT NULL,
	"member_id" text NOT NULL,
	"invited_by" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "invitations_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."sign_in_providers" (
	"id" text PRIMARY KEY NOT NULL,
	"organization_id" text NOT NULL,
	"name" text NOT NULL,
	"label" text NOT NULL,
	"issuer" text NOT NULL,
	"client_id" text NOT NULL,
	"sealed_secret" text NOT NULL,
	"metadata" text NOT NULL,
	"is_required" boolean NOT NULL,
	"is_for_everyone" boolean NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."sessions" (
	"id" text PRIMARY KEY NOT NULL,
	"token" text NOT NULL,
	"user_id" text NOT NULL,
	"organization_id" text,
	"ip_address" text,
	"user_agent" text,
	"expires_at" timestamp with time zone NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "sessions_token_unique" UNIQUE("token")
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."tickets" (
	"hash" text PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"member_id" text,
	"content" jsonb NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."verifications" (
	"id" text PRIMARY KEY NOT NULL,
	"identifier" text NOT NULL,
	"value" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "foldwork_directory"."users" (
	"id" text PRIMARY KEY NOT NULL,
	"name" text NOT NULL,
	"email" text NOT NULL,
	"email_verified" boolean DEFAULT false NOT NULL,
	"image" text,
	"bound_to" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"updated_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "users_email_unique" UNIQUE("email")
);
--> statement-breakpoint
ALTER TABLE "foldwork_directory"."member_tokens" ADD COLUMN "id" text DEFAULT 'mtk_' || left(md5(gen_random_uuid()::text), 24) NOT NULL;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."member_tokens" ADD COLUMN "name" text DEFAULT 'Owner''s token' NOT NULL;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."member_tokens" ADD COLUMN "expires_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."member_tokens" ADD COLUMN "last_used_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."members" ADD COLUMN "user_id" text;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."members" ADD COLUMN "email" text;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."accounts" ADD CONSTRAINT "accounts_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "foldwork_directory"."users"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."identities" ADD CONSTRAINT "identities_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "foldwork_directory"."users"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."identities" ADD CONSTRAINT "identities_provider_id_sign_in_providers_id_fk" FOREIGN KEY ("provider_id") REFERENCES "foldwork_directory"."sign_in_providers"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."invitations" ADD CONSTRAINT "invitations_organization_id_organizations_id_fk" FOREIGN KEY ("organization_id") REFERENCES "foldwork_directory"."organizations"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."invitations" ADD CONSTRAINT "invitations_invited_by_members_id_fk" FOREIGN KEY ("invited_by") REFERENCES "foldwork_directory"."members"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."sign_in_providers" ADD CONSTRAINT "sign_in_providers_organization_id_organizations_id_fk" FOREIGN KEY ("organization_id") REFERENCES "foldwork_directory"."organizations"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."sessions" ADD CONSTRAINT "sessions_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "foldwork_directory"."users"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."tickets" ADD CONSTRAINT "tickets_member_id_members_id_fk" FOREIGN KEY ("member_id") REFERENCES "foldwork_directory"."members"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."users" ADD CONSTRAINT "users_bound_to_organizations_id_fk" FOREIGN KEY ("bound_to") REFERENCES "foldwork_directory"."organizations"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "accounts_by_user" ON "foldwork_directory"."accounts" USING btree ("user_id");--> statement-breakpoint
CREATE INDEX "attempts_by_expiry" ON "foldwork_directory"."attempts" USING btree ("expires_at");--> statement-breakpoint
CREATE UNIQUE INDEX "identities_by_subject" ON "foldwork_directory"."identities" USING btree ("provider_id","subject");--> statement-breakpoint
CREATE UNIQUE INDEX "invitations_by_email" ON "foldwork_directory"."invitations" USING btree ("organization_id","email");--> statement-breakpoint
CREATE INDEX "sign_in_providers_by_organization" ON "foldwork_directory"."sign_in_providers" USING btree ("organization_id");--> statement-breakpoint
CREATE INDEX "sessions_by_user" ON "foldwork_directory"."sessions" USING btree ("user_id");--> statement-breakpoint
CREATE INDEX "sessions_by_expiry" ON "foldwork_directory"."sessions" USING btree ("expires_at");--> statement-breakpoint
CREATE INDEX "tickets_by_expiry" ON "foldwork_directory"."tickets" USING btree ("expires_at");--> statement-breakpoint
CREATE INDEX "verifications_by_identifier" ON "foldwork_directory"."verifications" USING btree ("identifier");--> statement-breakpoint
ALTER TABLE "foldwork_directory"."members" ADD CONSTRAINT "members_user_id_users_id_fk" FOREIGN KEY ("user_id") REFERENCES "foldwork_directory"."users"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "member_tokens_by_member" ON "foldwork_directory"."member_tokens" USING btree ("member_id");--> statement-breakpoint
CREATE UNIQUE INDEX "members_by_user" ON "foldwork_directory"."members" USING btree ("user_id","organization_id");--> statement-breakpoint
CREATE UNIQUE INDEX "members_by_email" ON "foldwork_directory"."members" USING btree ("organization_id","email");