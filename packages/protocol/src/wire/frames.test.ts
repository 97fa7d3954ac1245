import { test } from "bun:test";
import { join } from "node:path";
import { z } from "zod";
import * as closeCodes from "../base/close-codes.ts";
import { builtIns, identityHeader, protocolVersion, refusalHeader } from "../constants.ts";
import { expectSnapshot, fieldsOfTypes } from "../testing/shapes.ts";
import { clientFrames, signalAnswer, signals } from "./frames.ts";

const question = `The wire has changed, and pages keep running old SDKs for months.
Does every released SDK still work with this server, and this SDK with the last released server?
- A new frame, or a new optional field, is safe if nothing goes wrong when the other end ignores it.
- A field that is removed, renamed, made required or narrowed is not safe. Add a new one beside it.
- A new close code from 4500 to 4999 stops an old SDK for good. After any other, it reconnects.
- Raising protocolVersion makes the server refuse every page that is open.`;

/** One line for each rule of the JSON Schema of what may be sent. */
function rulesOf(path, { properties = {}, required = [], items, additionalProperties, $schema, ...rules }) {
  return [
    `${path}: ${JSON.stringify(rules)}`,
    ...Object.keys(properties)
      .toSorted()
      .flatMap((key) => rulesOf(`${path}.${key}${required.includes(key) ? "" : "?"}`, properties[key])),
    ...(items ? rulesOf(`${path}[]`, items) : []),
    ...(additionalProperties ? rulesOf(`${path}.*`, additionalProperties) : []),
    ...(additionalProperties === false ? [`${path} refuses unknown fields`] : []),
  ];
}

const rulesOfAll = (schemas) =>
  Object.keys(schemas)
    .toSorted()
    .flatMap((name) => rulesOf(name, z.toJSONSchema(schemas[name], { io: "input" })));

test("the frames that a tab sends", () => expectSnapshot(rulesOfAll(clientFrames), question));

test("the signals that a tab sends, and their answer", () =>
  expectSnapshot(rulesOfAll({ ...signals, signalAnswer }), question));

test(
  "the frames that the server sends",
  async () => expectSnapshot(await fieldsOfTypes(join(import.meta.dirname, "frames.ts"), ["ServerFrame"]), question),
  30_000,
);

test("close codes, headers, built-in commands and the version", () => {
  const { isRefusal, ...codes } = closeCodes;
  const lines = Object.entries(codes).map(([name, code]) => `${name}: ${code}${isRefusal(code) ? ", a refusal" : ""}`);
  const others = Object.entries({ builtIns, identityHeader, protocolVersion, refusalHeader });
  expectSnapshot([...lines.toSorted(), ...others.map(([name, value]) => `${name}: ${value}`)], question);
});
