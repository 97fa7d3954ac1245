export const iso = (stamp: number) => new Date(stamp).toISOString();

export const stamped = <Item extends { stamp: number }>({ stamp, ...rest }: Item) => ({ ...rest, at: iso(stamp) });
