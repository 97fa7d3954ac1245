import type { Policy } from "@tabwatch/api";
import { defaultGraceMs } from "@tabwatch/protocol/constants";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { attempt } from "../../actions/entries.ts";
import { api } from "../../base/api.ts";
import { policyUrl, roomsUrl, roomUrl } from "../../base/urls.ts";
import { Icon } from "../../components/icons.tsx";
import { counted } from "../../components/text.tsx";
import { LiveCard, Page } from "../../live/frame.tsx";
import { useLive } from "../../live/use-live.ts";
import { canOperate, useSession } from "../../session/use-session.ts";

const timings = {
  closeMs: ["Undo for a close", "How long a close can be taken back."],
  releaseMs: ["Reap after the last hold", "A managed tab is asked to end this long after its last hold went."],
  unviewedMs: ["Reap after the last viewer", "It is also kept this long after its last viewer."],
  unusedMs: ["Reap if never used", "One that was never held or viewed is asked to end after this long."],
} as const;

type Texts = Record<keyof typeof timings | "failoverMs" | "extras" | "tabs" | "graceMs", string>;

const seconds = (ms: number | null) => (ms === null ? "" : `${ms / 1000}`);
const milliseconds = (text: string) => Math.round(Number(text) * 1000);

const textsOf = ({ extras, expect, ...timed }: Policy) =>
  ({
    ...Object.fromEntries(Object.entries(timed).map(([name, ms]) => [name, seconds(ms)])),
    extras,
    tabs: `${expect?.tabs ?? ""}`,
    graceMs: seconds(expect?.graceMs ?? defaultGraceMs),
  }) as Texts;

/** Only what was edited, so that another's change to the rest stands. */
function changeOf(edits: Partial<Texts>, all: Texts): Partial<Policy> {
  const { extras, tabs, graceMs, ...timed } = edits;
  const expect = all.tabs ? { tabs: Number(all.tabs), graceMs: milliseconds(all.graceMs) } : null;
  return {
    ...Object.fromEntries(Object.entries(timed).map(([name, text]) => [name, text ? milliseconds(text) : null])),
    extras: extras as Policy["extras"] | undefined,
    expect: (tabs ?? graceMs) === undefined ? undefined : expect,
  };
}

const withUnit = (name: keyof Texts, text: string) => {
  if (name === "extras") return text;
  if (name === "tabs") return text || "none";
  return text ? `${text} s` : "never";
};

type SettingProps = {
  name: string;
  label: string;
  help: string;
  /** What the server has, if the control shows something else. */
  inForce?: string;
  children: ComponentChildren;
};

const Setting = (props: SettingProps) => (
  <div class={props.inForce ? "setting unsaved warn" : "setting"}>
    <div>
      <label for={props.name}>{props.label}</label>
      <p class="muted" id={`${props.name}-help`}>
        {props.help} {props.inForce && <strong>Not saved. In force: {props.inForce}.</strong>}
      </p>
    </div>
    <div class="control">{props.children}</div>
  </div>
);

function Form({ room, policy }: { room: string; policy: Policy }) {
  const editable = canOperate(useSession());
  const [edits, setEdits] = useState<Partial<Texts>>({});
  /** The server's answer to a save, until the live picture has caught up. */
  const [saved, setSaved] = useState<{ over: Policy; policy: Policy }>();
  const stored = textsOf(saved?.over === policy ? saved.policy : policy);
  const texts = { ...stored, ...edits };
  const differs = (name: keyof Texts) => texts[name] !== stored[name] && (name !== "graceMs" || texts.tabs !== "");
  const unsaved = (Object.keys(edits) as (keyof Texts)[]).filter(differs);
  const inForce = (name: keyof Texts) => (differs(name) ? withUnit(name, stored[name]) : undefined);
  // A save whose answer was lost may have arrived. Its edits would then hide a later change by someone else.
  useEffect(() => {
    const isOpen = ([name, text]: [string, string]) => text !== stored[name as keyof Texts];
    setEdits((all) => Object.fromEntries(Object.entries(all).filter(isOpen)));
  }, [JSON.stringify(stored)]);
  const control = (name: keyof Texts) => ({
    id: name,
    value: texts[name],
    disabled: !editable,
    "aria-describedby": `${name}-help`,
    onInput: (event: Event) => setEdits({ ...edits, [name]: (event.target as HTMLInputElement).value }),
  });
  const timing = (name: keyof Texts, label: string, help: string, ifEmpty?: string) => (
    <Setting key={name} name={name} label={label} help={help} inForce={inForce(name)}>
      <input type="number" min="0" step="any" required={!ifEmpty} placeholder={ifEmpty} {...control(name)} /> seconds
    </Setting>
  );

  async function save(event: Event) {
    event.preventDefault();
    const request = () => api.setPolicy(room, changeOf(edits, texts));
    const done = await attempt(`Set the policy of ${room}`, policyUrl(room), request);
    if (!done) return;
    setSaved({ over: policy, policy: done.answer.policy });
    setEdits((latest) => (latest === edits ? {} : latest));
  }

  return (
    <form class="rows" onSubmit={save}>
      {timing("failoverMs", "Failover", "How long an unfit leader keeps the lead. Leave it empty for ever.", "never")}
      <Setting
        name="extras"
        inForce={inForce("extras")}
        label="Extra tabs"
        help="With yield, the other tabs of the leader's user are ended."
      >
        <select {...control("extras")}>
          <option>keep</option>
          <option>yield</option>
        </select>
      </Setting>
      <Setting
        name="tabs"
        inForce={inForce("tabs")}
        label="Expected tabs"
        help="With fewer that are present or busy, the room is missing."
      >
        <input type="number" min="1" placeholder="none" {...control("tabs")} /> tabs
      </Setting>
      {texts.tabs && timing("graceMs", "Grace", "How long it may have too few before it counts as missing.")}
      {Object.entries(timings).map(([name, [label, help]]) => timing(name as keyof Texts, label, help))}
      <div class="buttons setting-buttons">
        {editable ? (
          <button type="submit" class="primary" disabled={unsaved.length === 0}>
            Save
          </button>
        ) : (
          <p class="muted">An operator can change these.</p>
        )}
        {unsaved.length > 0 && (
          <>
            <button type="button" onClick={() => setEdits({})}>
              Discard
            </button>
            <span class="badge warn">
              <Icon name="warning" />
              {counted(unsaved.length, "unsaved change")}
            </span>
          </>
        )}
      </div>
    </form>
  );
}

export function RoomPolicy({ room }: { room: string }) {
  const live = useLive(
    { filter: { room, kind: "policy-changed" }, load: (signal) => api.getRoom(room, { signal }) },
    [],
  );
  return (
    <Page
      title="Policy"
      trail={[
        ["Rooms", roomsUrl],
        [room, roomUrl(room)],
      ]}
      live={live}
    >
      <div class="narrow">
        <LiveCard title={`How ${room} treats its tabs`} live={live}>
          {({ policy }) => <Form room={room} policy={policy} />}
        </LiveCard>
      </div>
    </Page>
  );
}
