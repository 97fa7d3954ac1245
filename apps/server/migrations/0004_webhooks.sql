CREATE TABLE "tabwatch"."webhooks" (
	"id" text PRIMARY KEY NOT NULL,
	"url" text NOT NULL,
	"secret" text NOT NULL,
	"kinds" jsonb,
	"states" jsonb,
	"prefix" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"cursor" bigint NOT NULL,
	"failures" integer DEFAULT 0 NOT NULL,
	"last_error" text
);
