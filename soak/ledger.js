/** What became of each job, as seen from outside the workers. */
export class Ledger {
  entries = [];

  /** `answers` are the statuses of its first calls; later ones succeed unless it is `doomed`. */
  open(plan) {
    const entry = {
      id: `job-${this.entries.length}`,
      answers: [],
      callbackAnswers: [],
      ...plan,
      confirmed: false,
      calls: 0,
      goodCalls: 0,
      goodCallbacks: 0,
      failureCallbacks: 0,
      results: 0,
      deadLetters: 0,
    };
    this.entries.push(entry);
    return entry;
  }

  /** Takes a job id or an `Idempotency-Key`. */
  find(key) {
    return this.entries[parseInt(key.slice('job-'.length), 10)];
  }

  /** The confirmed jobs that lack their ending or its callback. */
  unfinished() {
    return this.entries.filter((entry) => entry.confirmed && !hasEnded(entry));
  }

  totals() {
    const confirmed = this.entries.filter((entry) => entry.confirmed);
    const count = (has) => confirmed.filter(has).length;
    const repeats = (key) => confirmed.reduce((sum, each) => sum + Math.max(0, each[key] - 1), 0);
    return {
      confirmed: confirmed.length,
      results: count((entry) => entry.results > 0),
      deadLetters: count((entry) => entry.deadLetters > 0),
      lost: this.unfinished(),
      duplicates: {
        calls: repeats('goodCalls'),
        callbacks: repeats('goodCallbacks') + repeats('failureCallbacks'),
        results: repeats('results'),
        deadLetters: repeats('deadLetters'),
      },
    };
  }
}

/** Stricter than the promise: a job that the partner would accept may not be given up. */
function hasEnded(entry) {
  return entry.doomed
    ? entry.deadLetters > 0 && entry.failureCallbacks > 0
    : entry.goodCalls > 0 && entry.results > 0 && entry.goodCallbacks > 0;
}
