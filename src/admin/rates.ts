const WINDOW_SECONDS = 10;

/** Each a second, over the last ten seconds, in one worker. Callbacks count too. */
export interface Rates {
  successes: number;
  retries: number;
  dead_letters: number;
}

export class RateMeter {
  private readonly seconds = new Map<number, Rates>();

  count(kind: keyof Rates, nowMs: number): void {
    const second = Math.floor(nowMs / 1000);
    let counts = this.seconds.get(second);
    if (!counts) {
      this.forgetOld(second);
      this.seconds.set(second, (counts = { successes: 0, retries: 0, dead_letters: 0 }));
    }
    counts[kind]++;
  }

  rates(nowMs: number): Rates {
    this.forgetOld(Math.floor(nowMs / 1000));
    // The current second is not over yet.
    const elapsed = WINDOW_SECONDS - 1 + (nowMs % 1000) / 1000;
    const rateOf = (kind: keyof Rates): number => {
      const sum = [...this.seconds.values()].reduce((total, counts) => total + counts[kind], 0);
      return Math.round((sum / elapsed) * 10) / 10;
    };
    return {
      successes: rateOf('successes'),
      retries: rateOf('retries'),
      dead_letters: rateOf('dead_letters'),
    };
  }

  private forgetOld(current: number): void {
    for (const second of this.seconds.keys()) {
      if (second <= current - WINDOW_SECONDS) this.seconds.delete(second);
    }
  }
}
