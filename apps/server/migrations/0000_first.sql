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
	"record" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."secrets" (
	"name" text PRIMARY KEY NOT NULL,
	"value" text NOT NULL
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
	CONSTRAINT "tab_records_room_tab_id_pk" PRIMARY KEY("room","tab_id")
);
--> statement-breakpoint
CREATE INDEX "events_room" ON "tabwatch"."events" USING btree ("room","seq");--> statement-breakpoint
CREATE INDEX "events_tab" ON "tabwatch"."events" USING btree ("tab_id","seq");--> statement-breakpoint
CREATE INDEX "events_at" ON "tabwatch"."events" USING brin ("at");--> statement-breakpoint
CREATE INDEX "loads_nonce" ON "tabwatch"."loads" USING btree ("nonce") WHERE nonce is not null;--> statement-breakpoint
CREATE INDEX "loads_crashed" ON "tabwatch"."loads" USING btree ("ended_at") WHERE fate = 'crashed';--> statement-breakpoint
CREATE INDEX "tab_records_order" ON "tabwatch"."tab_records" USING btree ("room","gone","rank","tab_id");--> statement-breakpoint
CREATE INDEX "tab_records_live" ON "tabwatch"."tab_records" USING btree ("room","tab_id") WHERE not gone;--> statement-breakpoint
CREATE VIEW "tabwatch"."build_health" AS (select date_trunc('hour', at, 'UTC') as "hour", "room", "build", "browser", (count(*) filter (where true))::int as "loads", (count(*) filter (where hung))::int as "hung_loads", (count(*) filter (where fate = 'crashed' and cause <> 'probable'))::int as "crashed_confirmed", (count(*) filter (where fate = 'crashed' and cause = 'probable'))::int as "crashed_probable", (count(*) filter (where fate = 'vanished' and cause = 'while-hung'))::int as "vanished_while_hung", (count(*) filter (where fate = 'vanished' and cause <> 'while-hung'))::int as "vanished_otherwise", (count(*) filter (where never_ready))::int as "never_ready" from "tabwatch"."loads" group by date_trunc('hour', at, 'UTC'), "tabwatch"."loads"."room", "tabwatch"."loads"."build", "tabwatch"."loads"."browser");--> statement-breakpoint
CREATE VIEW "tabwatch"."crashes" AS (select "room", "tab_id", ended_at as "at", "cause", "build", "browser", "url", "census", "load" from "tabwatch"."loads" where "tabwatch"."loads"."fate" = 'crashed');--> statement-breakpoint
CREATE VIEW "tabwatch"."tabs" AS (select "room", "tab_id", "state", record #>> '{verdict,cause}' as "cause", record #>> '{verdict,because}' as "because", to_timestamp((record #> '{verdict,sinceStamp}')::numeric / 1000) as "since", "gone", "leader", "user_id", record #>> '{load,build}' as "build", record #> '{load,labels}' as "labels", record #>> '{load,browser}' as "browser", record #>> '{load,url}' as "url" from "tabwatch"."tab_records");