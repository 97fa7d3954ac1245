import { type Client, newId, type Role } from "@tabwatch/api";
import { roleAllows } from "@tabwatch/protocol/constants";

/** Holds the tab as its viewer until the signal aborts, where the key may hold. Resolves once that is released. */
export async function viewUntil(api: Client, role: Role, room: string, tab: string, signal: AbortSignal) {
  if (!roleAllows(role, "caller") || signal.aborted) return;
  const closed = new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
  const options = { name: `inspector-${newId().slice(0, 8)}`, tabs: [tab], viewing: true, patienceMs: Infinity };
  // A request under way is not aborted, since only its answer has the lease that can release it.
  const hold = await api.hold(room, { ...options, onRetry: () => signal.throwIfAborted() }).catch(() => null);
  await closed;
  await hold?.release();
}
