CREATE TABLE "foldwork_directory"."joined_projects" (
	"member_id" text NOT NULL,
	"project_id" text NOT NULL,
	CONSTRAINT "joined_projects_member_id_project_id_pk" PRIMARY KEY("member_id","project_id")
);
--> statement-breakpoint
ALTER TABLE "foldwork_directory"."joined_projects" ADD CONSTRAINT "joined_projects_member_id_members_id_fk" FOREIGN KEY ("member_id") REFERENCES "foldwork_directory"."members"("id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "foldwork_directory"."joined_projects" ADD CONSTRAINT "joined_projects_project_id_projects_id_fk" FOREIGN KEY ("project_id") REFERENCES "foldwork_directory"."projects"("id") ON DELETE cascade ON UPDATE no action;