// `npm run simulate -- [seeds] [--from N]`: plays many stories, and prints the shortest of each kind that fails.
import { Command, InvalidArgumentError } from "commander";
import { simulate } from "./story.ts";

function wholeNumber(text) {
  const digits = text.trim().replace(/[,_]/g, "");
  if (!/^\d{1,9}$/.test(digits)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(digits);
}

const command = new Command("npm run simulate --")
  .argument("[seeds]", "how many stories to play", wholeNumber, 100_000)
  .option("--from <seed>", "the first seed", wholeNumber, 0)
  .parse();
const [seeds] = command.processedArgs;
const { from } = command.opts();

const kinds = new Map();
const spots = new Map();
const commands = new Map();
const holds = new Map();
let failed = 0;
for (let seed = from; seed < from + seeds; seed++) {
  const { failure, excused, outcomes, ends } = simulate(seed);
  for (const spot of excused) spots.set(spot, (spots.get(spot) ?? 0) + 1);
  for (const outcome of outcomes) commands.set(outcome, (commands.get(outcome) ?? 0) + 1);
  for (const end of ends) holds.set(end, (holds.get(end) ?? 0) + 1);
  if (!failure) continue;
  failed++;
  const kind = failure.split("\n", 1)[0].replace(/\b(id|load|command)?\d[\w+]*/g, "");
  const { count = 0, first = seed, shortest = failure } = kinds.get(kind) ?? {};
  kinds.set(kind, { count: count + 1, first, shortest: failure.length < shortest.length ? failure : shortest });
}

for (const { count, first, shortest } of kinds.values()) {
  console.log(`${shortest}\nStories that fail like this: ${count}, first at seed ${first}\n`);
}
for (const [spot, count] of spots) console.log(`${count} met a blind spot: ${spot}`);
const totals = (counts) => Array.from(counts, ([outcome, count]) => `${count} ${outcome}`).join(", ");
console.log(`Commands: ${totals(commands)}\nHolds and ends: ${totals(holds)}`);
console.log(`${seeds - failed} passed, ${failed} failed`);
process.exitCode = failed === 0 ? 0 : 1;
