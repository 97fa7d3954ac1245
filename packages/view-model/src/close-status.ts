// A close is only a request: the page may decline it, or somebody take it back. The server says which.
import type { CloseView } from "@tabwatch/api";
import type { Standing } from "./actions.ts";
import { reasonText } from "./reasons.ts";

export function closeStanding({ outcome, reason, closesAt, force }: CloseView): Standing {
  const why = reason ? ` ${reasonText(reason)}` : "";
  switch (outcome) {
    case "pending":
      return { status: "working", text: "It will be asked to end.", closesAt, accepted: true };
    case "ending": {
      const when = force && reason !== "ending" ? ", and ends as soon as it answers" : "";
      return { status: "working", text: `It has been told to end${when}.${why}`, accepted: true };
    }
    case "ended":
      return { status: "done", text: "It has ended." };
    case "gone":
      return { status: "done", text: `It was gone before it could end.${why}` };
    case "declined":
      return { status: "failed", text: `It was kept open.${why}` };
    case "restored":
      return { status: "failed", text: "This close was taken back." };
  }
}
