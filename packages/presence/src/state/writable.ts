export type Writable<Subject> = { -readonly [Field in keyof Subject]: Subject[Field] };

/** For use in this folder only. Other code gets write access from `World.edit`, which also marks the change. */
export const writable = <Subject>(subject: Subject): Writable<Subject> => subject;
