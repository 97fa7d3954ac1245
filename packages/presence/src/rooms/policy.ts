import { defaultPolicy, type Policy } from "@tabwatch/protocol";
import type { RoomRecord } from "../state/model.ts";

export const policyOf = (room: Pick<RoomRecord, "policy">): Policy => ({ ...defaultPolicy, ...room.policy });
