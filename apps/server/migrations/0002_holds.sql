DROP INDEX "tabwatch"."room_records_led";--> statement-breakpoint
ALTER TABLE "tabwatch"."room_records" ADD COLUMN "active" boolean DEFAULT false NOT NULL;--> statement-breakpoint
CREATE INDEX "room_records_active" ON "tabwatch"."room_records" USING btree ("room") WHERE active;