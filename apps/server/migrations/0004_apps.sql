-- Gives loads and their counts an app. No load and no hour is rewritten: what they lack is worked out on reading.

-- JavaScript's `trim`, with null for an empty name. The spaces are given as bytes, which suits SQL_ASCII too.
CREATE FUNCTION tabwatch.trimmed(text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
	select case when $1 = '' then null when ascii($1) between 33 and 126 and ascii(right($1, 1)) between 33 and 126 then $1
		else nullif(regexp_replace($1, replace('^(_)+|(_)+$', '_', E'[\t-\r ]|\xc2\xa0|\xe1\x9a\x80|\xe2\x80\x80|\xe2\x80\x81|\xe2\x80\x82|\xe2\x80\x83|\xe2\x80\x84|\xe2\x80\x85|\xe2\x80\x86|\xe2\x80\x87|\xe2\x80\x88|\xe2\x80\x89|\xe2\x80\x8a|\xe2\x80\xa8|\xe2\x80\xa9|\xe2\x80\xaf|\xe2\x81\x9f|\xe3\x80\x80|\xef\xbb\xbf'), '', 'g'), '') end
$$;--> statement-breakpoint
-- Empty for the app that all rooms with no claim and no colon share.
CREATE FUNCTION tabwatch.app_of(claim text, room text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
	select coalesce(claim, case when strpos(room, ':') > 1 then tabwatch.trimmed(split_part(room, ':', 1)) end, '')
$$;--> statement-breakpoint
-- Views are replaced, not dropped, since users' own views may depend on them.
CREATE OR REPLACE VIEW "tabwatch"."tabs" AS (select "room", "tab_id", "state", record #>> '{verdict,cause}' as "cause", record #>> '{verdict,because}' as "because", to_timestamp((record #> '{verdict,sinceStamp}')::numeric / 1000) as "since", "gone", "leader", "user_id", tabwatch.trimmed(record #>> '{load,build}') as "build", record #> '{load,labels}' as "labels", record #>> '{load,browser}' as "browser", record #>> '{load,url}' as "url" from "tabwatch"."tab_records");--> statement-breakpoint
-- Each view and then its table, which is the order in which a running server locks them.
LOCK tabwatch.crashes, tabwatch.build_health;--> statement-breakpoint
ALTER TABLE "tabwatch"."build_counts" DROP CONSTRAINT "build_counts_key";--> statement-breakpoint
ALTER TABLE "tabwatch"."build_counts" ADD COLUMN "app" text;--> statement-breakpoint
ALTER TABLE "tabwatch"."loads" ADD COLUMN "app" text;--> statement-breakpoint
CREATE INDEX "loads_troubled" ON "tabwatch"."loads" USING btree ("at") WHERE hung or never_ready or fate in ('crashed', 'vanished');--> statement-breakpoint
DELETE FROM tabwatch.build_counts WHERE hour IS NULL AND scope = '';--> statement-breakpoint
UPDATE tabwatch.build_counts SET app = tabwatch.app_of(null, scope) WHERE hour IS NULL;--> statement-breakpoint
INSERT INTO tabwatch.build_counts
SELECT null, '', build, browser, sum(loads), sum(hung_loads), sum(crashed_confirmed), sum(crashed_probable),
	sum(vanished_while_hung), sum(vanished_otherwise), sum(never_ready), min(first_at), coalesce(app, '')
FROM tabwatch.build_counts WHERE hour IS NULL OR strpos(scope, ':') = 0
GROUP BY build, browser, coalesce(app, '');--> statement-breakpoint
ALTER TABLE "tabwatch"."build_counts" ADD CONSTRAINT "build_counts_key" UNIQUE NULLS NOT DISTINCT("scope","hour","build","browser","app");--> statement-breakpoint
CREATE OR REPLACE FUNCTION tabwatch.count_loads(tabwatch.loads[]) RETURNS tabwatch.build_counts[] LANGUAGE plpgsql AS $$
begin
	return array(
		select (date_trunc('hour', at, 'UTC'), room, build, browser, count(*),
			count(*) filter (where hung),
			count(*) filter (where fate = 'crashed' and cause <> 'probable'),
			count(*) filter (where fate = 'crashed' and cause = 'probable'),
			count(*) filter (where fate = 'vanished' and cause = 'while-hung'),
			count(*) filter (where fate = 'vanished' and cause <> 'while-hung'),
			count(*) filter (where never_ready),
			min(at), app)::tabwatch.build_counts
		from unnest($1) group by date_trunc('hour', at, 'UTC'), room, build, browser, app);
end $$;--> statement-breakpoint
CREATE OR REPLACE FUNCTION tabwatch.tally(added tabwatch.build_counts[], removed tabwatch.build_counts[]) RETURNS void LANGUAGE plpgsql AS $$
begin
	if added = removed then return; end if;
	-- The journal and an erasure would otherwise lock the same rows in different orders.
	perform pg_advisory_xact_lock(hashtext('tabwatch.tally'));
	insert into tabwatch.build_counts as kept
	select target.hour, target.scope, build, browser, sum(sign * loads), sum(sign * hung_loads),
		sum(sign * crashed_confirmed), sum(sign * crashed_probable), sum(sign * vanished_while_hung),
		sum(sign * vanished_otherwise), sum(sign * never_ready), min(first_at),
		case when target.hour is null then tabwatch.app_of(app, change.scope) else app end as counted_app
	from (select 1 as sign, * from unnest(added) union all select -1, * from unnest(removed)) change,
		tabwatch.counted_in(change.hour, change.scope) target
	group by target.hour, target.scope, build, browser, counted_app
	on conflict (scope, hour, build, browser, app) do update set
		loads = kept.loads + excluded.loads,
		hung_loads = kept.hung_loads + excluded.hung_loads,
		crashed_confirmed = kept.crashed_confirmed + excluded.crashed_confirmed,
		crashed_probable = kept.crashed_probable + excluded.crashed_probable,
		vanished_while_hung = kept.vanished_while_hung + excluded.vanished_while_hung,
		vanished_otherwise = kept.vanished_otherwise + excluded.vanished_otherwise,
		never_ready = kept.never_ready + excluded.never_ready,
		first_at = least(kept.first_at, excluded.first_at);
	-- An erasure leaves no name in a row that counts nothing.
	if cardinality(added) = 0 then
		delete from tabwatch.build_counts where loads = 0 and (scope, hour) in (select scope, hour from unnest(removed));
		delete from tabwatch.build_counts where loads = 0 and hour is null and scope = any(array(
			select target.scope from unnest(removed) change, tabwatch.counted_in(change.hour, change.scope) target));
	end if;
end $$;--> statement-breakpoint
CREATE OR REPLACE VIEW "tabwatch"."build_health" AS (select "hour", scope as "room", tabwatch.trimmed(build) as "build", "browser", "loads", "hung_loads", "crashed_confirmed", "crashed_probable", "vanished_while_hung", "vanished_otherwise", "never_ready", "first_at", nullif(tabwatch.app_of(app, scope), '') as "app" from "tabwatch"."build_counts" where hour is not null and loads > 0);--> statement-breakpoint
CREATE OR REPLACE VIEW "tabwatch"."crashes" AS (select "room", "tab_id", ended_at as "at", "cause", tabwatch.trimmed(build) as "build", "browser", "url", "census", "load", nullif(tabwatch.app_of(app, room), '') as "app" from "tabwatch"."loads" where "tabwatch"."loads"."fate" = 'crashed');
