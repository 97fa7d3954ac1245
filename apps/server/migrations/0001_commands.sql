CREATE TABLE "tabwatch"."broadcast_records" (
	"key" text PRIMARY KEY NOT NULL,
	"record" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."command_blobs" (
	"room" text NOT NULL,
	"id" text NOT NULL,
	"content" "bytea" NOT NULL,
	CONSTRAINT "command_blobs_room_id_pk" PRIMARY KEY("room","id")
);
--> statement-breakpoint
CREATE TABLE "tabwatch"."command_records" (
	"room" text NOT NULL,
	"id" text NOT NULL,
	"outcome" text NOT NULL,
	"at" timestamp with time zone NOT NULL,
	"record" jsonb NOT NULL,
	CONSTRAINT "command_records_room_id_pk" PRIMARY KEY("room","id")
);
--> statement-breakpoint
CREATE INDEX "command_records_pending" ON "tabwatch"."command_records" USING btree ("room") WHERE outcome = 'pending';--> statement-breakpoint
CREATE INDEX "room_records_led" ON "tabwatch"."room_records" USING btree ("room") WHERE record ->> 'leader' is not null;--> statement-breakpoint
CREATE VIEW "tabwatch"."commands" AS (select "room", "id", record #>> '{order,name}' as "name", record #>> '{bound,tab}' as "tab_id", "outcome", "at", record #>> '{ending,reason}' as "reason", record #>> '{order,caller,id}' as "caller" from "tabwatch"."command_records");