-- The previous release is still writing. Holding its journal and its erasures back first loses no count.
LOCK tabwatch.journal_heads IN SHARE MODE;--> statement-breakpoint
SELECT pg_advisory_xact_lock(hashtext('tabwatch.tally'));--> statement-breakpoint
CREATE TABLE "tabwatch"."build_prefixes" (
	"prefix" text NOT NULL,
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
	CONSTRAINT "build_prefixes_key" UNIQUE NULLS NOT DISTINCT("prefix","build","browser")
);
--> statement-breakpoint
CREATE INDEX "events_kind" ON "tabwatch"."events" USING btree ("kind","seq");--> statement-breakpoint
CREATE INDEX "events_state" ON "tabwatch"."events" USING btree ("state","seq","kind") WHERE state is not null;--> statement-breakpoint
CREATE INDEX "events_later_verdicts" ON "tabwatch"."events" USING btree ("kind","state","seq") WHERE state is not null and kind <> 'tab-state';--> statement-breakpoint
CREATE INDEX "tab_records_state" ON "tabwatch"."tab_records" USING btree ("state","room","tab_id");--> statement-breakpoint
CREATE INDEX "events_room_next" ON "tabwatch"."events" USING btree ("room" text_pattern_ops,"seq","kind","state");--> statement-breakpoint
CREATE INDEX "tab_records_build" ON "tabwatch"."tab_records" USING btree ((record #>> '{load,build}'),"state","room","tab_id") WHERE state in ('ended', 'closed', 'crashed', 'vanished');--> statement-breakpoint
CREATE INDEX "tab_records_labels" ON "tabwatch"."tab_records" USING gin ((record #> '{load,labels}')) WHERE state in ('ended', 'closed', 'crashed', 'vanished');--> statement-breakpoint
CREATE INDEX "events_hangs_next" ON "tabwatch"."events" USING btree ("at","room") WHERE kind = 'tab-state' and state = 'hung';--> statement-breakpoint
-- The planner takes no statistics from a partial index.
CREATE STATISTICS tabwatch.tab_builds ON (record #>> '{load,build}') FROM tabwatch.tab_records;--> statement-breakpoint
CREATE STATISTICS tabwatch.tab_labels ON (record #> '{load,labels}') FROM tabwatch.tab_records;--> statement-breakpoint
ANALYZE tabwatch.tab_records;--> statement-breakpoint
INSERT INTO tabwatch.build_prefixes
SELECT split_part(room, ':', 1) || ':', build, browser, sum(loads), sum(hung_loads), sum(crashed_confirmed), sum(crashed_probable), sum(vanished_while_hung), sum(vanished_otherwise), sum(never_ready), min(first_at)
FROM tabwatch.build_hours WHERE room LIKE '%:%' GROUP BY 1, build, browser;--> statement-breakpoint
CREATE OR REPLACE FUNCTION tabwatch.tally(added tabwatch.build_hours[], removed tabwatch.build_hours[]) RETURNS void LANGUAGE plpgsql AS $$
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
	), prefixes as (
		insert into tabwatch.build_prefixes as kept
		select split_part(room, ':', 1) || ':', build, browser, sum(a), sum(b), sum(c), sum(d), sum(e), sum(f), sum(g), min(first_at)
		from change where room like '%:%' group by 1, build, browser
		on conflict (prefix, build, browser) do update set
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
		delete from tabwatch.build_prefixes where loads = 0 and prefix in (select split_part(room, ':', 1) || ':' from unnest(removed));
		delete from tabwatch.build_totals where loads = 0;
	end if;
end $$;--> statement-breakpoint
-- Last, since these also hold up readers.
DROP INDEX "tabwatch"."events_room";--> statement-breakpoint
ALTER INDEX "tabwatch"."events_room_next" RENAME TO "events_room";--> statement-breakpoint
DROP INDEX "tabwatch"."events_hangs";--> statement-breakpoint
ALTER INDEX "tabwatch"."events_hangs_next" RENAME TO "events_hangs";
