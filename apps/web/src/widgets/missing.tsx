import type { RoomView } from "@tabwatch/api";
import { Icon } from "../components/icons.tsx";
import { counted, Time } from "../components/text.tsx";

export const Missing = ({ view: { missingSince, policy } }: { view: RoomView }) =>
  missingSince ? (
    <span class="badges">
      <span class="badge bad">
        <Icon name="warning" />
        missing
      </span>
      <span>
        Short of the {counted(policy.expect?.tabs ?? 0, "healthy tab")} that it expects, since{" "}
        <Time at={missingSince} />
      </span>
    </span>
  ) : null;
