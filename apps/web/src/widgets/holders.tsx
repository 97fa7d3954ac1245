import type { TabView } from "@tabwatch/api";
import { UntrustedText } from "../components/text.tsx";

export const Holders = ({ holders }: Pick<TabView, "holders">) => (
  <span class="badges">
    {holders.length === 0 && "None"}
    {holders.map(({ name, viewing }) => (
      <span class="label" key={name}>
        <UntrustedText text={name} /> {viewing && <span class="muted">viewing</span>}
      </span>
    ))}
  </span>
);
