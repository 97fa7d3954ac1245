// The tokens that keepers mint, which end with the keeper's key or device. All of one owner's tokens for a room have
// the same id, so there is one row for them, and one ordinary revocation ends them, however often the page reloaded.
import { type Actor, defaultAbilities } from "@tabwatch/protocol";
import { sql } from "drizzle-orm";
import type { Principal } from "../../auth/keys.ts";
import type { Tokens } from "../../auth/tokens.ts";
import { ApiError } from "../../base/api-error.ts";
import { hashSecret } from "../../base/secrets.ts";
import type { Owners } from "../../cluster/owners.ts";
import type { Database } from "../../db/database.ts";
import { textArray } from "../../db/maintenance.ts";
import { PollingJob } from "../../db/polling-job.ts";
import type { Engine } from "../../engine/engine.ts";

const lookEveryMs = 5000;
const retryMs = 500;
const rowsAtOnce = 200;

type Orphan = { room: string; subject: string; actor: Actor | undefined };

export class KeeperTokens {
  readonly #revoke;
  /** For keys that expire, and for revocations that a restart cut short or that the previous release made. */
  readonly job = new PollingJob({
    name: "ending keepers' tokens",
    retryMs,
    poll: async () => {
      if (!this.writer.engine?.ready) return retryMs;
      await this.endOrphans();
      return lookEveryMs;
    },
  });

  constructor(
    private readonly database: Database,
    private readonly writer: { engine: Engine | null },
    private readonly tokens: Tokens,
    private readonly admin: Principal,
    owners: Owners,
  ) {
    this.#revoke = owners.define("revokeKeeperToken", (engine, { actor, ...token }: Orphan) =>
      engine.revoke({ ...token, by: "token" }, actor),
    );
  }

  /** The server's own key has no row, and is revoked by being changed. */
  #ownerOf({ id, keyHash }: Principal) {
    return id === this.admin.id ? hashSecret(`keeper ${keyHash}`) : id;
  }

  async mint(principal: Principal, room: string, managed: boolean) {
    // It has no expiry of its own, and a sign-in is nothing that it could end with.
    if (principal.person) throw new ApiError(403, "forbidden", "Only a key or a device can make a keeper's token.");
    // If somebody has revoked the id itself, the tokens to come need another.
    const [row] = await this.database.rows<{ id: string }>(sql`
      insert into tabwatch.keeper_tokens as kept (room, owner, token_id)
      values (${room}, ${this.#ownerOf(principal)}, ${crypto.randomUUID()})
      on conflict (room, owner) do update set token_id = case
        when exists (select from tabwatch.revocations where room = kept.room and by = 'token' and subject = kept.token_id)
        then excluded.token_id else kept.token_id end
      returning token_id as id`);
    const { expiresAt } = principal;
    const ttlSeconds = expiresAt && Math.max(1, Math.ceil((expiresAt.getTime() - Date.now()) / 1000));
    const can = managed ? [...defaultAbilities, "managed" as const] : defaultAbilities;
    return this.tokens.mint(room, { can, ttlSeconds, id: row?.id });
  }

  /**
   * Revokes the tokens whose owner is gone. A row goes only after its revocation, so a restart misses none.
   * The `actor` is named only for the owners that it `revoked`, since others may have gone at the same time.
   */
  async endOrphans(actor?: Actor, revoked: { id: string }[] = []) {
    const theirs = new Set(revoked.map(({ id }) => id));
    const failures: unknown[] = [];
    for (let after = ""; this.writer.engine?.ready; ) {
      const orphans = await this.database.rows<{ room: string; subject: string; owner: string }>(sql`
        select room, token_id as subject, owner from tabwatch.keeper_tokens
        where owner <> ${this.#ownerOf(this.admin)} and token_id > ${after}
          and not exists (select from tabwatch.devices where id = owner)
          and not exists (select from tabwatch.keys where id = owner and (expires_at is null or expires_at > now()))
        order by token_id limit ${rowsAtOnce}`);
      const last = orphans.at(-1);
      if (!last) break;
      after = last.subject;
      const ended: string[] = [];
      // A shard that is away holds up neither the other shards' tokens, nor a caller who has none in it.
      await Promise.all(
        orphans.map(({ owner, room, subject }) =>
          this.#revoke.at(room, { room, subject, actor: theirs.has(owner) ? actor : undefined }).then(
            () => ended.push(subject),
            (error) => (!actor || theirs.has(owner)) && failures.push(error),
          ),
        ),
      );
      await this.database.rows(sql`delete from tabwatch.keeper_tokens where token_id = any(${textArray(ended)})`);
    }
    if (failures.length > 0) throw failures[0];
  }
}
