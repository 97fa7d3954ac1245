CREATE INDEX "command_records_tab_at" ON "tabwatch"."command_records" USING btree (coalesce(record #>> '{bound,tab}', record #>> '{order,tab}'),"at","id");--> statement-breakpoint
DROP INDEX "tabwatch"."command_records_tab";
