import { Always, type Answer, checkAnswer } from './answer.js';

interface Line {
  /** Undefined matches any URL. */
  readonly url: string | RegExp | undefined;
  readonly answer: Answer;
  readonly repeats: boolean;
}

/** The answers that calls have yet to get. */
export class Script {
  private readonly lines: Line[] = [];

  add(url: Line['url'], answers: readonly (Answer | Always)[]): void {
    if (typeof url === 'string' && !URL.canParse(url)) {
      throw new TypeError(`Expected a whole URL or a RegExp, got ${JSON.stringify(url)}`);
    }
    for (const each of answers) {
      const repeats = each instanceof Always;
      const answer = repeats ? each.answer : each;
      checkAnswer(answer);
      this.lines.push({ url: typeof url === 'string' ? new URL(url).href : url, answer, repeats });
    }
  }

  /** An answer for this URL goes before one for any. */
  take(url: string): Answer | undefined {
    const line =
      this.lines.find((each) => matches(each.url, url)) ?? this.lines.find((each) => !each.url);
    if (line && !line.repeats) this.lines.splice(this.lines.indexOf(line), 1);
    return line?.answer;
  }

  /** The URLs that still have answers. */
  get urls(): string[] {
    return [...new Set(this.lines.flatMap(({ url }) => (url ? [String(url)] : [])))];
  }
}

function matches(pattern: Line['url'], url: string): boolean {
  if (typeof pattern === 'object') return url.search(pattern) >= 0;
  return pattern === url || pattern === url.split('?')[0];
}
