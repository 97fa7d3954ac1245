export type Turns = ReturnType<typeof takeTurns>;

/** Runs costly steps one at a time, so that the cores keep up. A step that mostly waits gives its turn up early. */
export function takeTurns() {
  let last: Promise<unknown> = Promise.resolve();
  return <T>(step: () => T | Promise<T>, longestMs = 3000) => {
    const turn = last;
    const done = turn.then(step);
    last = turn.then(() => Promise.race([done.catch(() => {}), Bun.sleep(longestMs)]));
    return done;
  };
}

export type Meeting = ReturnType<typeof meeting>;

/** Lets `size` runs wait for each other, and then act once for all. */
export function meeting(size: number) {
  let waiting: ((done: Promise<number>) => void)[] = [];
  let act = async () => 0;
  function actIfAllAreHere() {
    if (waiting.length === 0 || waiting.length < size) return;
    const done = act();
    for (const resolve of waiting) resolve(done);
    waiting = [];
  }
  return {
    /** Gives the time that `action` gives. */
    join: (action: () => Promise<number>) =>
      new Promise<number>((resolve) => {
        act = action;
        waiting.push(resolve);
        actIfAllAreHere();
      }),
    leave() {
      size--;
      actIfAllAreHere();
    },
  };
}
