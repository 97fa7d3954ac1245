-- In a transaction of its own, since it holds up the renewal of the lease.
ALTER TABLE "tabwatch"."leases" DROP COLUMN "taken_at", ADD COLUMN "returning_tabs" integer DEFAULT 0 NOT NULL;
