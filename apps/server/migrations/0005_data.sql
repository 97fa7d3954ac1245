-- The previous release is still writing. Holding its journal back first loses no load, and cannot deadlock with it.
LOCK tabwatch.journal_heads IN SHARE MODE;--> statement-breakpoint
CREATE TABLE "tabwatch"."build_hours" (
	"hour" timestamp with time zone NOT NULL,
	"room" text NOT NULL,
	"build" text,
	"browser" text,
	"loads" integer NOT NULL,
	"hung_loads" integer NOT NULL,
	"crashed_confirmed" integer NOT NULL,
	"crashed_probable" integer NOT NULL,
	"vanished_while_hung" integer NOT NULL,
	"vanished_otherwise" integer NOT NULL,
	"never_ready" integer NOT NULL,
	"first_at" timestamp with time zone NOT NULL,
	CONSTRAINT "build_hours_key" UNIQUE NULLS NOT DISTINCT("room","hour","build","browser")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."build_totals" (
	"build" text,
	"browser" text,
	"loads" integer NOT NULL,
	"hung_loads" integer NOT NULL,
	"crashed_confirmed" integer NOT NULL,
	"crashed_probable" integer NOT NULL,
	"vanished_while_hung" integer NOT NULL,
	"vanished_otherwise" integer NOT NULL,
	"never_ready" integer NOT NULL,
	"first_at" timestamp with time zone NOT NULL,
	CONSTRAINT "build_totals_key" UNIQUE NULLS NOT DISTINCT("build","browser")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."journal_floors" (
	"name" text PRIMARY KEY NOT NULL,
	"seq" bigint NOT NULL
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
INSERT INTO tabwatch.build_hours SELECT * FROM tabwatch.build_health;--> statement-breakpoint
INSERT INTO tabwatch.build_totals
SELECT build, browser, sum(loads), sum(hung_loads), sum(crashed_confirmed), sum(crashed_probable), sum(vanished_while_hung), sum(vanished_otherwise), sum(never_ready), min(first_at)
FROM tabwatch.build_hours GROUP BY build, browser;--> statement-breakpoint
DROP VIEW "tabwatch"."build_health";--> statement-breakpoint
CREATE INDEX "build_hours_hour" ON "tabwatch"."build_hours" USING btree ("hour");--> statement-breakpoint
ALTER TABLE "tabwatch"."command_blobs" ADD CONSTRAINT "command_blobs_command" FOREIGN KEY ("room","id") REFERENCES "tabwatch"."command_records"("room","id") ON DELETE cascade ON UPDATE no action;--> statement-breakpoint
CREATE INDEX "broadcast_records_stamp" ON "tabwatch"."broadcast_records" USING btree (((record ->> 'stamp')::float8));--> statement-breakpoint
CREATE INDEX "command_records_at" ON "tabwatch"."command_records" USING btree ("at");--> statement-breakpoint
CREATE INDEX "command_records_tab" ON "tabwatch"."command_records" USING btree (coalesce(record #>> '{bound,tab}', record #>> '{order,tab}'));--> statement-breakpoint
CREATE INDEX "command_records_user" ON "tabwatch"."command_records" USING btree ((record #>> '{order,user}'),"room") WHERE (record #>> '{order,user}') is not null;--> statement-breakpoint
CREATE INDEX "events_mentions" ON "tabwatch"."events" USING btree ("room","seq") WHERE (kind in ('leader-changed', 'tab-duplicated', 'hold-taken', 'hold-released', 'tokens-revoked') or (kind = 'command-settled' and data ->> 'outcome' in ('refused', 'stale')));--> statement-breakpoint
CREATE INDEX "events_named_user" ON "tabwatch"."events" USING btree (coalesce(data ->> 'holder', data ->> 'user'),"room") WHERE kind in ('hold-taken', 'hold-released', 'tokens-revoked');--> statement-breakpoint
CREATE INDEX "loads_at" ON "tabwatch"."loads" USING btree ("at");--> statement-breakpoint
CREATE INDEX "tab_records_gone" ON "tabwatch"."tab_records" USING btree ("rank") WHERE gone;--> statement-breakpoint
CREATE INDEX "tab_records_user" ON "tabwatch"."tab_records" USING btree ("user_id","room","tab_id") WHERE user_id is not null;--> statement-breakpoint
ALTER INDEX "tabwatch"."events_at" SET (autosummarize = on);--> statement-breakpoint
CREATE VIEW "tabwatch"."build_health" AS (select "hour", "room", "build", "browser", "loads", "hung_loads", "crashed_confirmed", "crashed_probable", "vanished_while_hung", "vanished_otherwise", "never_ready", "first_at" from "tabwatch"."build_hours" where "tabwatch"."build_hours"."loads" > 0);--> statement-breakpoint
CREATE FUNCTION tabwatch.count_loads(tabwatch.loads[]) RETURNS tabwatch.build_hours[] LANGUAGE plpgsql AS $$
begin
	return array(
		select (date_trunc('hour', at, 'UTC'), room, build, browser, count(*),
			count(*) filter (where hung),
			count(*) filter (where fate = 'crashed' and cause <> 'probable'),
			count(*) filter (where fate = 'crashed' and cause = 'probable'),
			count(*) filter (where fate = 'vanished' and cause = 'while-hung'),
			count(*) filter (where fate = 'vanished' and cause <> 'while-hung'),
			count(*) filter (where never_ready),
			min(at))::tabwatch.build_hours
		from unnest($1) group by date_trunc('hour', at, 'UTC'), room, build, browser);
end $$;--> statement-breakpoint
CREATE FUNCTION tabwatch.tally(added tabwatch.build_hours[], removed tabwatch.build_hours[]) RETURNS void LANGUAGE plpgsql AS $$
begin
	if added = removed then return; end if;
	-- The journal and an erasure would otherwise lock the same rows in different orders.
	perform pg_advisory_xact_lock(hashtext('tabwatch.tally'));
	with change as (
		select hour, room, build, browser, sum(sign * loads) as a, sum(sign * hung_loads) as b,
			sum(sign * crashed_confirmed) as c, sum(sign * crashed_probable) as d, sum(sign * vanished_while_hung) as e,
			sum(sign * vanished_otherwise) as f, sum(sign * never_ready) as g, min(first_at) as first_at
		from (select 1 as sign, * from unnest(added) union all select -1, * from unnest(removed)) signed
		group by hour, room, build, browser
	), hours as (
		insert into tabwatch.build_hours as kept select * from change
		on conflict (room, hour, build, browser) do update set
			loads = kept.loads + excluded.loads,
			hung_loads = kept.hung_loads + excluded.hung_loads,
			crashed_confirmed = kept.crashed_confirmed + excluded.crashed_confirmed,
			crashed_probable = kept.crashed_probable + excluded.crashed_probable,
			vanished_while_hung = kept.vanished_while_hung + excluded.vanished_while_hung,
			vanished_otherwise = kept.vanished_otherwise + excluded.vanished_otherwise,
			never_ready = kept.never_ready + excluded.never_ready,
			first_at = least(kept.first_at, excluded.first_at)
	)
	insert into tabwatch.build_totals as kept
	select build, browser, sum(a), sum(b), sum(c), sum(d), sum(e), sum(f), sum(g), min(first_at)
	from change group by build, browser
	on conflict (build, browser) do update set
		loads = kept.loads + excluded.loads,
		hung_loads = kept.hung_loads + excluded.hung_loads,
		crashed_confirmed = kept.crashed_confirmed + excluded.crashed_confirmed,
		crashed_probable = kept.crashed_probable + excluded.crashed_probable,
		vanished_while_hung = kept.vanished_while_hung + excluded.vanished_while_hung,
		vanished_otherwise = kept.vanished_otherwise + excluded.vanished_otherwise,
		never_ready = kept.never_ready + excluded.never_ready,
		first_at = least(kept.first_at, excluded.first_at);
	if cardinality(added) = 0 then
		delete from tabwatch.build_hours where loads = 0 and (room, hour) in (select room, hour from unnest(removed));
		delete from tabwatch.build_totals where loads = 0;
	end if;
end $$;--> statement-breakpoint
-- A trigger also counts what the previous release writes during a deploy. It runs once for each batch.
CREATE FUNCTION tabwatch.tally_loads() RETURNS trigger LANGUAGE plpgsql AS $$
declare
	removed tabwatch.build_hours[] := '{}';
begin
	if not exists (select from new_loads) then return null; end if;
	if tg_op = 'UPDATE' then
		removed := tabwatch.count_loads(array(select old_loads::tabwatch.loads from old_loads));
	end if;
	perform tabwatch.tally(tabwatch.count_loads(array(select new_loads::tabwatch.loads from new_loads)), removed);
	return null;
end $$;--> statement-breakpoint
CREATE TRIGGER tally_new AFTER INSERT ON tabwatch.loads REFERENCING NEW TABLE AS new_loads
FOR EACH STATEMENT EXECUTE FUNCTION tabwatch.tally_loads();--> statement-breakpoint
CREATE TRIGGER tally_revised AFTER UPDATE ON tabwatch.loads REFERENCING OLD TABLE AS old_loads NEW TABLE AS new_loads
FOR EACH STATEMENT EXECUTE FUNCTION tabwatch.tally_loads();
