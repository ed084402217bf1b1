import type { Environment } from './placeholders.js';

/** A key of the document being read. Every place reports to the same list of problems. */
export class Place {
  constructor(
    readonly env: Environment,
    readonly key = '',
    private readonly problemByKey = new Map<string, string>(),
  ) {}

  get problems(): string[] {
    return [...this.problemByKey].map(([key, problem]) => `${key || 'top level'}: ${problem}`);
  }

  /** Whether nothing was refused here or further in. */
  get isSound(): boolean {
    const keys = [...this.problemByKey.keys()];
    return !keys.some(
      (key) => key.startsWith(this.key) && /^$|^[.[]/.test(key.slice(this.key.length)),
    );
  }

  at(child: string | number): Place {
    const step = typeof child === 'number' ? `[${child}]` : `${this.key && '.'}${child}`;
    return new Place(this.env, this.key + step, this.problemByKey);
  }

  /** Only a key's first problem is kept: a value that was refused is not also "missing". */
  report(problem: string): undefined {
    if (!this.problemByKey.has(this.key)) this.problemByKey.set(this.key, problem);
    return undefined;
  }

  expected(what: string, got: string): undefined {
    return this.report(`expected ${what}, got ${got}`);
  }
}
