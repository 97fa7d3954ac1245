import type { RoomView } from "@tabwatch/api";
import { Counts } from "./state.tsx";
import { TabId } from "./text.tsx";

export const RoomSummary = ({ view }: { view: RoomView }) => (
  <dl class="card summary">
    <div>
      <dt>Leader</dt>
      <dd>{view.leader ? <TabId id={view.leader} /> : "None"}</dd>
    </div>
    <div>
      <dt>Term</dt>
      <dd>{view.term}</dd>
    </div>
    <div>
      <dt>Live tabs</dt>
      <dd>
        <Counts counts={view.counts} />
      </dd>
    </div>
  </dl>
);
