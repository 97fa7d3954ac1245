CREATE TABLE "tabwatch"."broadcast_records" (
	"key" text PRIMARY KEY NOT NULL,
	"record" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."build_counts" (
	"hour" timestamp with time zone,
	"scope" text NOT NULL,
	"build" text,
	"browser" text,
	"loads" bigint NOT NULL,
	"hung_loads" bigint NOT NULL,
	"crashed_confirmed" bigint NOT NULL,
	"crashed_probable" bigint NOT NULL,
	"vanished_while_hung" bigint NOT NULL,
	"vanished_otherwise" bigint NOT NULL,
	"never_ready" bigint NOT NULL,
	"first_at" timestamp with time zone NOT NULL,
	CONSTRAINT "build_counts_key" UNIQUE NULLS NOT DISTINCT("scope","hour","build","browser")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."command_blobs" (
	"room" text NOT NULL,
	"id" text NOT NULL,
	"upload" uuid NOT NULL,
	"start" integer NOT NULL,
	"size" integer NOT NULL,
	"content" "bytea" NOT NULL,
	CONSTRAINT "command_blobs_room_id_upload_start_pk" PRIMARY KEY("room","id","upload","start")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."command_records" (
	"room" text NOT NULL,
	"id" text NOT NULL,
	"outcome" text NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"record" jsonb NOT NULL,
	"args" text,
	CONSTRAINT "command_records_room_id_pk" PRIMARY KEY("room","id")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."events" (
	"seq" bigint PRIMARY KEY NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"room" text,
	"tab_id" text,
	"kind" text NOT NULL,
	"state" text,
	"data" jsonb NOT NULL,
	"fence" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."journal_floors" (
	"name" text PRIMARY KEY NOT NULL,
	"seq" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."journal_heads" (
	"name" text PRIMARY KEY NOT NULL,
	"fence" bigint DEFAULT 0 NOT NULL,
	"batch" bigint DEFAULT 0 NOT NULL,
	"seq" bigint DEFAULT 0 NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."keys" (
	"id" text PRIMARY KEY NOT NULL,
	"hash" text NOT NULL,
	"role" text NOT NULL,
	"prefix" text,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"expires_at" timestamp with time zone,
	CONSTRAINT "keys_hash_unique" UNIQUE("hash")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."leases" (
	"name" text PRIMARY KEY NOT NULL,
	"fence" bigint DEFAULT 0 NOT NULL,
	"holder" text,
	"renewed_at" timestamp with time zone DEFAULT now() NOT NULL,
	"backend_pid" integer,
	"advertise_url" text,
	"handover_to" text
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."loads" (
	"room" text NOT NULL,
	"tab_id" text NOT NULL,
	"load" text NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"build" text,
	"browser" text,
	"url" text,
	"nonce" text,
	"hung" boolean NOT NULL,
	"never_ready" boolean NOT NULL,
	"fate" text,
	"cause" text,
	"ended_at" timestamp with time zone,
	"census" jsonb,
	CONSTRAINT "loads_room_tab_id_load_pk" PRIMARY KEY("room","tab_id","load")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."passes" (
	"hash" text PRIMARY KEY NOT NULL,
	"kind" text NOT NULL,
	"key_hash" text NOT NULL,
	"expires_at" timestamp with time zone NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."revocations" (
	"room" text NOT NULL,
	"by" text NOT NULL,
	"subject" text NOT NULL,
	"stamp" bigint NOT NULL,
	CONSTRAINT "revocations_room_by_subject_pk" PRIMARY KEY("room","by","subject")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."room_records" (
	"room" text PRIMARY KEY NOT NULL,
	"active" boolean DEFAULT false NOT NULL,
	"record" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."secrets" (
	"name" text PRIMARY KEY NOT NULL,
	"value" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."servers" (
	"id" text PRIMARY KEY NOT NULL,
	"version" text NOT NULL,
	"started_at" timestamp with time zone DEFAULT now() NOT NULL,
	"seen_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."tab_records" (
	"room" text NOT NULL,
	"tab_id" text NOT NULL,
	"state" text NOT NULL,
	"gone" boolean NOT NULL,
	"leader" boolean NOT NULL,
	"user_id" text,
	"rank" double precision NOT NULL,
	"record" jsonb NOT NULL,
	"search" text,
	"handlers" jsonb,
	CONSTRAINT "tab_records_room_tab_id_pk" PRIMARY KEY("room","tab_id")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."tombstones" (
	"hash" text NOT NULL,
	"scope" text DEFAULT '' NOT NULL,
	"stamp" bigint,
	"term" bigint,
	"leases" bigint,
	CONSTRAINT "tombstones_hash_scope_pk" PRIMARY KEY("hash","scope")
);
--> statement-breakpoint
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
--> statement-breakpoint
ALTER TABLE "tabwatch"."command_blobs" ADD CONSTRAINT "command_blobs_command" FOREIGN KEY ("room","id") REFERENCES "tabwatch"."command_records"("room","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "broadcast_records_stamp" ON "tabwatch"."broadcast_records" USING btree (((record ->> 'stamp')::float8));--> statement-breakpoint
CREATE INDEX "build_counts_hour" ON "tabwatch"."build_counts" USING btree ("hour");--> statement-breakpoint
CREATE UNIQUE INDEX "command_blobs_whole" ON "tabwatch"."command_blobs" USING btree ("room","id") WHERE start = 0;--> statement-breakpoint
CREATE INDEX "command_records_pending" ON "tabwatch"."command_records" USING btree ("room") WHERE outcome = 'pending';--> statement-breakpoint
CREATE INDEX "command_records_at" ON "tabwatch"."command_records" USING btree ("at");--> statement-breakpoint
CREATE INDEX "command_records_tab" ON "tabwatch"."command_records" USING btree (coalesce(record #>> '{bound,tab}', record #>> '{order,tab}'));--> statement-breakpoint
CREATE INDEX "command_records_user" ON "tabwatch"."command_records" USING btree ((record #>> '{order,user}'),"room") WHERE (record #>> '{order,user}') is not null;--> statement-breakpoint
CREATE INDEX "events_room" ON "tabwatch"."events" USING btree ("room" text_pattern_ops,"seq","kind","state");--> statement-breakpoint
CREATE INDEX "events_kind" ON "tabwatch"."events" USING btree ("kind","seq");--> statement-breakpoint
CREATE INDEX "events_state" ON "tabwatch"."events" USING btree ("state","seq","kind") WHERE state is not null;--> statement-breakpoint
CREATE INDEX "events_later_verdicts" ON "tabwatch"."events" USING btree ("kind","state","seq") WHERE state is not null and kind <> 'tab-state';--> statement-breakpoint
CREATE INDEX "events_tab" ON "tabwatch"."events" USING btree ("tab_id","seq");--> statement-breakpoint
CREATE INDEX "events_hangs" ON "tabwatch"."events" USING btree ("at","room") WHERE kind = 'tab-state' and state = 'hung';--> statement-breakpoint
CREATE INDEX "events_at" ON "tabwatch"."events" USING brin ("at") WITH (autosummarize=on);--> statement-breakpoint
CREATE INDEX "events_mentions" ON "tabwatch"."events" USING btree ("room","seq") WHERE (kind in ('leader-changed', 'tab-duplicated', 'hold-taken', 'hold-released', 'tokens-revoked') or (kind = 'command-settled' and data ->> 'outcome' in ('refused', 'stale')));--> statement-breakpoint
CREATE INDEX "events_named_user" ON "tabwatch"."events" USING btree (coalesce(data ->> 'holder', data ->> 'user'),"room") WHERE kind in ('hold-taken', 'hold-released', 'tokens-revoked');--> statement-breakpoint
CREATE INDEX "loads_nonce" ON "tabwatch"."loads" USING btree ("nonce") WHERE nonce is not null;--> statement-breakpoint
CREATE INDEX "loads_crashed" ON "tabwatch"."loads" USING btree ("ended_at") WHERE fate = 'crashed';--> statement-breakpoint
CREATE INDEX "loads_at" ON "tabwatch"."loads" USING btree ("at");--> statement-breakpoint
CREATE INDEX "revocations_subject" ON "tabwatch"."revocations" USING btree ("subject");--> statement-breakpoint
CREATE INDEX "room_records_active" ON "tabwatch"."room_records" USING btree ("room") WHERE active;--> statement-breakpoint
CREATE INDEX "tab_records_order" ON "tabwatch"."tab_records" USING btree ("room","gone","rank","tab_id");--> statement-breakpoint
CREATE INDEX "tab_records_dead" ON "tabwatch"."tab_records" USING btree ("rank") WHERE state in ('crashed', 'vanished');--> statement-breakpoint
CREATE INDEX "tab_records_state" ON "tabwatch"."tab_records" USING btree ("state","room","tab_id","search");--> statement-breakpoint
CREATE INDEX "tab_records_long" ON "tabwatch"."tab_records" USING btree ("state","room","tab_id") WHERE state in ('ended', 'closed', 'crashed', 'vanished') and search is null;--> statement-breakpoint
CREATE INDEX "tab_records_build" ON "tabwatch"."tab_records" USING btree ((record #>> '{load,build}'),"state","room","tab_id") WHERE state in ('ended', 'closed', 'crashed', 'vanished');--> statement-breakpoint
CREATE INDEX "tab_records_labels" ON "tabwatch"."tab_records" USING gin ((record #> '{load,labels}')) WHERE state in ('ended', 'closed', 'crashed', 'vanished');--> statement-breakpoint
CREATE INDEX "tab_records_live" ON "tabwatch"."tab_records" USING btree ("room","tab_id") WHERE not gone;--> statement-breakpoint
CREATE INDEX "tab_records_gone" ON "tabwatch"."tab_records" USING btree ("rank") WHERE gone;--> statement-breakpoint
CREATE INDEX "tab_records_user" ON "tabwatch"."tab_records" USING btree ("user_id","room","tab_id") WHERE user_id is not null;--> statement-breakpoint
CREATE VIEW "tabwatch"."build_health" AS (select "hour", scope as "room", "build", "browser", "loads", "hung_loads", "crashed_confirmed", "crashed_probable", "vanished_while_hung", "vanished_otherwise", "never_ready", "first_at" from "tabwatch"."build_counts" where hour is not null and loads > 0);--> statement-breakpoint
CREATE VIEW "tabwatch"."commands" AS (select "room", "id", record #>> '{order,name}' as "name", record #>> '{bound,tab}' as "tab_id", "outcome", "at", record #>> '{ending,reason}' as "reason", record #>> '{order,caller,id}' as "caller" from "tabwatch"."command_records");--> statement-breakpoint
CREATE VIEW "tabwatch"."crashes" AS (select "room", "tab_id", ended_at as "at", "cause", "build", "browser", "url", "census", "load" from "tabwatch"."loads" where "tabwatch"."loads"."fate" = 'crashed');--> statement-breakpoint
CREATE VIEW "tabwatch"."tabs" AS (select "room", "tab_id", "state", record #>> '{verdict,cause}' as "cause", record #>> '{verdict,because}' as "because", to_timestamp((record #> '{verdict,sinceStamp}')::numeric / 1000) as "since", "gone", "leader", "user_id", record #>> '{load,build}' as "build", record #> '{load,labels}' as "labels", record #>> '{load,browser}' as "browser", record #>> '{load,url}' as "url" from "tabwatch"."tab_records");