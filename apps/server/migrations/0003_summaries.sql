CREATE TABLE "tabwatch"."servers" (
	"id" text PRIMARY KEY NOT NULL,
	"version" text NOT NULL,
	"started_at" timestamp with time zone DEFAULT now() NOT NULL,
	"seen_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
DROP VIEW "tabwatch"."build_health";--> statement-breakpoint
CREATE INDEX "events_hangs" ON "tabwatch"."events" USING btree ("at") WHERE kind = 'tab-state' and state = 'hung';--> statement-breakpoint
CREATE INDEX "tab_records_dead" ON "tabwatch"."tab_records" USING btree ("rank") WHERE state in ('crashed', 'vanished');--> statement-breakpoint
CREATE VIEW "tabwatch"."build_health" AS (select date_trunc('hour', at, 'UTC') as "hour", "room", "build", "browser", (count(*) filter (where true))::int as "loads", (count(*) filter (where hung))::int as "hung_loads", (count(*) filter (where fate = 'crashed' and cause <> 'probable'))::int as "crashed_confirmed", (count(*) filter (where fate = 'crashed' and cause = 'probable'))::int as "crashed_probable", (count(*) filter (where fate = 'vanished' and cause = 'while-hung'))::int as "vanished_while_hung", (count(*) filter (where fate = 'vanished' and cause <> 'while-hung'))::int as "vanished_otherwise", (count(*) filter (where never_ready))::int as "never_ready", min(at) as "first_at" from "tabwatch"."loads" group by date_trunc('hour', at, 'UTC'), "tabwatch"."loads"."room", "tabwatch"."loads"."build", "tabwatch"."loads"."browser");