export const row = (...cells: unknown[]) => console.log(`| ${cells.join(" | ")} |`);

export function heading(title: string, ...columns: string[]) {
  console.log(`\n## ${title}\n`);
  row(...columns);
  console.log(`|${"---|".repeat(columns.length)}`);
}

export const targets: { measure: string; result: string; target: string; met: boolean }[] = [];

const rounded = (value: number) => Number(value.toPrecision(3)).toLocaleString("en");

export function judge(measure: string, value: number, bound: "at most" | "at least", limit: number, unit = "") {
  const met = bound === "at most" ? value <= limit : value >= limit;
  targets.push({ measure, result: rounded(value) + unit, target: `${bound} ${rounded(limit)}${unit}`, met });
}
