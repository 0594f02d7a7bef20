CREATE TABLE "document_versions" (
	"project_id" text COLLATE "C" NOT NULL,
	"path" text COLLATE "C" NOT NULL,
	"version" integer NOT NULL,
	"is_deleted" boolean NOT NULL,
	"size" integer NOT NULL,
	"content_type" text NOT NULL,
	"digest" text NOT NULL,
	"author" text,
	"written_at_ms" bigint,
	"bytes" "bytea",
	"object_name" text,
	CONSTRAINT "document_versions_project_id_path_version_pk" PRIMARY KEY("project_id","path","version")
);
--> statement-breakpoint
CREATE TABLE "documents" (
	"project_id" text COLLATE "C" NOT NULL,
	"path" text COLLATE "C" NOT NULL,
	"version" integer NOT NULL,
	"is_deleted" boolean NOT NULL,
	"size" integer NOT NULL,
	"content_type" text NOT NULL,
	"digest" text NOT NULL,
	"author" text,
	"written_at_ms" bigint,
	"terms_format" integer NOT NULL,
	"words" "tsvector",
	"grams" "tsvector",
	"searched_text" text,
	CONSTRAINT "documents_project_id_path_pk" PRIMARY KEY("project_id","path")
);
--> statement-breakpoint
CREATE TABLE "program_indexes" (
	"project_id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"commit_sha" text NOT NULL,
	"epoch" integer NOT NULL,
	"is_complete" boolean NOT NULL
);
--> statement-breakpoint
CREATE TABLE "publication_links" (
	"project_id" text COLLATE "C" NOT NULL,
	"publication_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"secret_hash" text COLLATE "C" NOT NULL,
	"guest_name" text,
	CONSTRAINT "publication_links_project_id_publication_id_id_pk" PRIMARY KEY("project_id","publication_id","id"),
	CONSTRAINT "publication_links_secret_hash_unique" UNIQUE("secret_hash")
);
--> statement-breakpoint
CREATE TABLE "publications" (
	"project_id" text COLLATE "C" NOT NULL,
	"id" text COLLATE "C" NOT NULL,
	"path" text COLLATE "C" NOT NULL,
	"audience" text NOT NULL,
	"publisher" text NOT NULL,
	"pass_key" text NOT NULL,
	"created_at_ms" bigint NOT NULL,
	"expires_at_ms" bigint,
	CONSTRAINT "publications_project_id_id_pk" PRIMARY KEY("project_id","id")
);
--> statement-breakpoint
CREATE INDEX "documents_present" ON "documents" USING btree ("project_id","path") WHERE NOT is_deleted;--> statement-breakpoint
CREATE INDEX "documents_of_program" ON "documents" USING btree ("project_id") WHERE version = 0;--> statement-breakpoint
CREATE INDEX "documents_by_word" ON "documents" USING gin ("words") WITH (gin_pending_list_limit=256);--> statement-breakpoint
CREATE INDEX "documents_by_gram" ON "documents" USING gin ("grams") WITH (gin_pending_list_limit=256);