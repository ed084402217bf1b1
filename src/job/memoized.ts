const CAPACITY = 1024;
const MAX_KEY_LENGTH = 256;

/** For pure functions of texts that recur from job to job, such as header names. */
export function memoized<Value>(compute: (text: string) => Value): (text: string) => Value {
  const known = new Map<string, Value>();
  return (text) => {
    let value = known.get(text);
    if (value !== undefined) return value;
    value = compute(text);
    if (known.size >= CAPACITY) known.clear();
    // A copy, since a slice would keep the whole job that it was cut from.
    if (text.length <= MAX_KEY_LENGTH) known.set(structuredClone(text), value);
    return value;
  };
}
