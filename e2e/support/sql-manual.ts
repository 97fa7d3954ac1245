const text = await Bun.file(new URL("../../docs/sql.md", import.meta.url)).text();
const [setUp = "", ...sections] = text.split("\n### ");
const blocksOf = (section: string) => Array.from(section.matchAll(/```sql\n(.*?)```/gs), ([, sql]) => sql as string);

/** The SQL of docs/sql.md. */
export const [createReader, grantReader] = blocksOf(setUp) as [string, string];
export const queries = new Map(sections.map((section) => [section.split("\n")[0], blocksOf(section).join("")]));
