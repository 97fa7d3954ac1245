// For snapshots of formats that are declared as types. The compiler expands them, so no field can be left out.
import { expect } from "bun:test";
import { join } from "node:path";
import { API, ModuleKind, SymbolFlags } from "typescript/async";

const root = join(import.meta.dirname, "../../../..");
const options = {
  strict: true,
  noEmit: true,
  module: ModuleKind.Preserve,
  allowImportingTsExtensions: true,
  types: [],
  paths: { "@tabwatch/protocol": [join(root, "packages/protocol/src/index.ts")] },
};

/** One line for each field of the named types, such as `TabRecord.load.build: null | string`, in sorted order. */
export async function fieldsOfTypes(file, names) {
  await using api = new API({ cwd: root });
  const program = await api.createProgram([file], options);
  const { checker } = program.getProject();
  const lines = new Set();

  /** Tells the members of a union apart by their `t` or `kind`. */
  async function tagOf(type) {
    for (const key of ["t", "kind"]) {
      const property = await checker.getPropertyOfType(type, key);
      if (property) return `(${await checker.typeToString(await checker.getTypeOfSymbol(property))})`;
    }
    return "";
  }

  async function describe(path, type) {
    const members = type.isUnionType() ? await type.getTypes() : [type];
    const objects = members.filter((member) => member.isObjectType() || member.isIntersectionType());
    const words = await Promise.all(
      members.map(async (member) => {
        if (!objects.includes(member)) return checker.typeToString(member);
        if (await checker.isTupleType(member)) return checker.typeToString(member);
        if (await checker.isArrayType(member)) {
          await describe(`${path}[]`, (await checker.getTypeArguments(member))[0]);
          return "array";
        }
        const at = objects.length > 1 ? path + (await tagOf(member)) : path;
        for (const { valueType } of await checker.getIndexInfosOfType(member)) await describe(`${at}.*`, valueType);
        for (const property of await checker.getPropertiesOfType(member)) {
          const optional = property.flags & SymbolFlags.Optional ? "?" : "";
          await describe(`${at}.${property.name}${optional}`, await checker.getTypeOfSymbol(property));
        }
        return "object";
      }),
    );
    const distinct = new Set(words);
    distinct.delete("undefined");
    if (distinct.has("true") && distinct.delete("false")) distinct.add("boolean").delete("true");
    lines.add(`${path}: ${[...distinct].toSorted().join(" | ")}`);
  }

  const exported = await checker.getExportsOfModule(
    await checker.getSymbolAtLocation(await program.getSourceFile(file)),
  );
  for (const name of names)
    await describe(name, await checker.getDeclaredTypeOfSymbol(exported.find((symbol) => symbol.name === name)));
  return [...lines].toSorted();
}

/** Like `toMatchSnapshot`, but a difference also says what to think about before accepting it. */
export function expectSnapshot(lines, advice) {
  try {
    expect(lines.join("\n")).toMatchSnapshot();
  } catch (error) {
    throw new Error(`${error.message}\n${advice}\nThen run this file with --update-snapshots.`);
  }
}
