import { setFlagsFromString } from 'node:v8';

/** Keeps a busy worker under 200 MB. Only for a process that is QueuePro's own. */
export function tuneV8(): void {
  // Where memory is plentiful, V8 would let garbage reach three times the live heap.
  setFlagsFromString('--heap-growing-percent=40');
  // V8 would take the parts of waiting jobs for long-lived, and free them only in full collections.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Optimising undici's WebAssembly parser takes 10 MiB, and makes no call faster.
  setFlagsFromString('--no-wasm-tier-up --no-wasm-dynamic-tiering');
}
