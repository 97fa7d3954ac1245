import type { ComponentChildren } from "preact";

/** Names with their values. One with no value is left out. */
export const Facts = ({ facts, class: style }: { facts: Record<string, ComponentChildren>; class: string }) => (
  <dl class={style}>
    {Object.entries(facts).map(([name, value]) =>
      value || value === 0 ? (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ) : null,
    )}
  </dl>
);
