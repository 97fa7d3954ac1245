import { defaultPolicy, type Policy } from "@tabwatch/protocol";
import { useRoom } from "../state/create.ts";
import type { RoomFacts } from "../state/model.ts";
import type { World } from "../state/world.ts";

export const policyOf = (room: Pick<RoomFacts, "policy">): Policy => ({ ...defaultPolicy, ...room.policy });

export function setPolicy(world: World, name: string, policy: Partial<Policy>) {
  const room = world.editRoom(useRoom(world, name));
  room.policy = { ...room.policy, ...policy };
  room.idleAt = null;
  for (const tab of room.tabs.values()) world.touch(tab);
  world.journal("policy-changed", name, null, { policy: policyOf(room) });
}
