// Turns the routes' zod schemas into JSON Schema.
import * as protocol from "@tabwatch/protocol";
import { z } from "zod";

export type Schema = z.core.JSONSchema.JSONSchema;

const componentsAt = "#/components/schemas/";
const refTo = (name: string): Schema => ({ $ref: componentsAt + name });
export const nameOfRef = (ref: string) => ref.slice(componentsAt.length);

const capitalised = (name: string) => name.charAt(0).toUpperCase() + name.slice(1);

const exportedNames = new Map<z.ZodType, string>(
  Object.entries(protocol).flatMap(([name, value]) =>
    value instanceof z.ZodObject ? [[value, capitalised(name)]] : [],
  ),
);

type Visit = { zodSchema: z.core.$ZodType; jsonSchema: Schema };

function dropNoise({ jsonSchema }: Visit) {
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  if (jsonSchema.format) delete jsonSchema.pattern;
}

/** Text is trimmed or lowered before it is checked, and the check is what a caller needs to know. */
export function inputSchema(schema: z.core.$ZodType): Schema {
  const { $schema: _, ...described } = z.toJSONSchema(schema, {
    io: "input",
    override({ zodSchema, jsonSchema }) {
      if (zodSchema instanceof z.ZodDefault) jsonSchema.default = zodSchema.def.defaultValue;
      if (
        zodSchema instanceof z.ZodPipe &&
        jsonSchema.type === "string" &&
        !(zodSchema.out instanceof z.ZodTransform)
      ) {
        Object.assign(jsonSchema, inputSchema(zodSchema.out));
      }
      dropNoise({ zodSchema, jsonSchema });
    },
  });
  return described;
}

const refsIn = (schema: Schema) =>
  Array.from(JSON.stringify(schema).matchAll(/"\$ref":"([^"]+)"/g), ([, ref]) => nameOfRef(ref as string));

/** The document's named schemas. One that the protocol exports has that name, and any other its operation's. */
export class Components {
  readonly #requests: Record<string, Schema> = {};
  readonly #answerNames = new Map(exportedNames);
  readonly #answered = new Set<string>();

  request(schema: z.ZodType, operation: string) {
    const exported = exportedNames.get(schema);
    const name = exported?.endsWith("Request") ? exported : `${capitalised(operation)}Request`;
    this.#requests[name] = inputSchema(schema);
    return refTo(name);
  }

  answer(schema: z.ZodType, operation: string) {
    const name = this.#answerNames.get(schema) ?? `${capitalised(operation)}Answer`;
    this.#answerNames.set(schema, name);
    this.#answered.add(name);
    return refTo(name);
  }

  /** Those that were asked for, and all that they refer to. */
  all() {
    const registry = z.registry<{ id: string }>();
    for (const [schema, id] of this.#answerNames) registry.add(schema, { id });
    const { schemas } = z.toJSONSchema(registry, {
      uri: (name) => componentsAt + name,
      // The protocol also exports requests, whose transforms have no output schema. None is kept.
      unrepresentable: "any",
      override(visit) {
        // A later release may answer more fields.
        if (visit.jsonSchema.additionalProperties === false) delete visit.jsonSchema.additionalProperties;
        dropNoise(visit);
      },
    });
    const kept = { ...this.#requests };
    const wanted = new Set(this.#answered);
    for (const name of wanted) {
      const { $schema: _, $id: __, ...schema } = schemas[name] as Schema;
      kept[name] = schema;
      for (const inner of refsIn(schema)) wanted.add(inner);
    }
    return Object.fromEntries(Object.entries(kept).sort(([a], [b]) => (a < b ? -1 : 1)));
  }
}
