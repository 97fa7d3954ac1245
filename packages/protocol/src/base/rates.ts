// The one test of whether a rate has changed between two builds: Fisher's exact test.

export type Rate = { count: number; loads: number };
export type RateChange = "higher" | "lower" | "unclear";

/** How often two equal builds may be called different at one look, half of it in each direction. */
export const rateTestLevel = 0.05;

/** If both builds were alike, the chance that `now` would have this many of their cases, or more. */
export function chanceOfSoMany(now: Rate, before: Rate) {
  const cases = now.count + before.count;
  const step = (k: number) => ((now.loads - k) * (cases - k)) / ((k + 1) * (before.loads - cases + k + 1));
  const likeliest = Math.floor(((cases + 1) * (now.loads + 1)) / (now.loads + before.loads + 2));
  let [all, tail] = [0, 0];
  const add = (k: number, weight: number) => {
    all += weight;
    if (k >= now.count) tail += weight;
  };
  // Weights are relative to the likeliest count, so that none overflows, and the negligible ones are never visited.
  const negligible = 1e-20;
  for (let k = likeliest, weight = 1; weight > negligible; weight *= step(k++)) add(k, weight);
  for (let k = likeliest - 1, weight = 1 / step(k); weight > negligible; weight /= step(--k)) add(k, weight);
  return tail / all;
}

/** A caller that looks again and again passes a lower `level`. */
export function compareRates(now: Rate, before: Rate, level = rateTestLevel): RateChange {
  if (chanceOfSoMany(now, before) <= level / 2) return "higher";
  return chanceOfSoMany(before, now) <= level / 2 ? "lower" : "unclear";
}
