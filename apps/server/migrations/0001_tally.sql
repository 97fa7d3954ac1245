-- What drizzle-kit cannot declare: statistics, vacuuming, and the triggers that keep `build_counts`.

-- The planner takes no statistics from a partial index.
CREATE STATISTICS tabwatch.tab_builds ON (record #>> '{load,build}') FROM tabwatch.tab_records;--> statement-breakpoint
CREATE STATISTICS tabwatch.tab_labels ON (record #> '{load,labels}') FROM tabwatch.tab_records;--> statement-breakpoint
-- Samples of this text would help no plan, and would outlast an erasure.
ALTER TABLE tabwatch.tab_records ALTER search SET STATISTICS 0;--> statement-breakpoint
-- A search or a count needs the index alone only for rows that have been vacuumed.
ALTER TABLE tabwatch.tab_records SET (autovacuum_vacuum_scale_factor = 0.05);--> statement-breakpoint
CREATE FUNCTION tabwatch.count_loads(tabwatch.loads[]) RETURNS tabwatch.build_counts[] LANGUAGE plpgsql AS $$
begin
	return array(
		select (date_trunc('hour', at, 'UTC'), room, build, browser, count(*),
			count(*) filter (where hung),
			count(*) filter (where fate = 'crashed' and cause <> 'probable'),
			count(*) filter (where fate = 'crashed' and cause = 'probable'),
			count(*) filter (where fate = 'vanished' and cause = 'while-hung'),
			count(*) filter (where fate = 'vanished' and cause <> 'while-hung'),
			count(*) filter (where never_ready),
			min(at))::tabwatch.build_counts
		from unnest($1) group by date_trunc('hour', at, 'UTC'), room, build, browser);
end $$;--> statement-breakpoint
-- The rows that a room's hour counts in: its own, its prefix's if it has one, and that of all rooms.
CREATE FUNCTION tabwatch.counted_in(timestamptz, text) RETURNS TABLE (hour timestamptz, scope text) LANGUAGE sql IMMUTABLE AS $$
	select * from (values ($1, $2), (null, nullif(left($2, strpos($2, ':')), '')), (null, '')) target(hour, scope)
	where scope is not null
$$;--> statement-breakpoint
CREATE FUNCTION tabwatch.tally(added tabwatch.build_counts[], removed tabwatch.build_counts[]) RETURNS void LANGUAGE plpgsql AS $$
begin
	if added = removed then return; end if;
	-- The journal and an erasure would otherwise lock the same rows in different orders.
	perform pg_advisory_xact_lock(hashtext('tabwatch.tally'));
	insert into tabwatch.build_counts as kept
	select target.hour, target.scope, build, browser, sum(sign * loads), sum(sign * hung_loads),
		sum(sign * crashed_confirmed), sum(sign * crashed_probable), sum(sign * vanished_while_hung),
		sum(sign * vanished_otherwise), sum(sign * never_ready), min(first_at)
	from (select 1 as sign, * from unnest(added) union all select -1, * from unnest(removed)) change,
		tabwatch.counted_in(change.hour, change.scope) target
	group by target.hour, target.scope, build, browser
	on conflict (scope, hour, build, browser) do update set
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
-- Runs once for each batch.
CREATE FUNCTION tabwatch.tally_loads() RETURNS trigger LANGUAGE plpgsql AS $$
declare
	removed tabwatch.build_counts[] := '{}';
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
