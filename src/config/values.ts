import { isByteLength, isFQDN, isIP, isNumberString, max, min } from '../job/class-validator.js';
import { parseDuration } from '../job/duration.js';
import type { Duration } from '../job/job.js';
import { type Scalar, scalar } from './field.js';

const UNIT_BYTES: Record<string, number> = { b: 1, kb: 1e3, mb: 1e6, kib: 2 ** 10, mib: 2 ** 20 };

/** RabbitMQ 4 refuses a message over 16 MiB. */
const MAX_SIZE_BYTES = 15 * 2 ** 20;

/** AMQP allows 255, and QueuePro's own queues add suffixes. */
const MAX_NAME_BYTES = 200;

export const ESCAPE_HINT = 'with any # / ? @ in its password percent-encoded';

function within(value: number | undefined, least: number, most: number): number | undefined {
  return min(value, least) && max(value, most) ? value : undefined;
}

export function checked(
  expected: string,
  accepts: (text: string) => boolean,
  { secret = false } = {},
): Scalar<string, string> {
  return scalar({ expected, secret, parse: (text) => (accepts(text) ? text : undefined) });
}

export function oneOf<const Word extends string>(...words: Word[]): Scalar<Word, Word> {
  return scalar({
    expected: `one of ${words.join(', ')}`,
    parse: (text) => words.find((word) => word === text.toLowerCase().replaceAll('-', '_')),
  });
}

export function integer(least: number, most: number): Scalar<number, number | string> {
  return scalar({
    expected: `a whole number from ${least} to ${most}`,
    parse: (text) =>
      isNumberString(text, { no_symbols: true }) ? within(Number(text), least, most) : undefined,
  });
}

export function duration(least: Duration, most: Duration): Scalar<number, Duration> {
  const [leastMs = 0, mostMs = 0] = [least, most].map(parseDuration);
  return scalar({
    expected: `a duration with its unit (ms, s, m, h or d), from ${least} to ${most}`,
    parse: (text) => within(parseDuration(text), leastMs, mostMs),
  });
}

/** One of `words`, or else what `other` takes. */
export function wordOr<const Word extends string, Value>(
  words: Word[],
  other: Scalar<Value, string>,
): Scalar<Word | Value, string> {
  return scalar<Word | Value>({
    expected: `${words.join(', ')} or ${other.expected}`,
    parse: (text) => oneOf(...words).parse(text) ?? other.parse(text),
  });
}

export const text = checked('text', () => true);

export const secret = checked('text', () => true, { secret: true });

export const headerSecret = checked(
  'printable ASCII with no space at either end',
  (text) => /^[!-~](?:[ -~]*[!-~])?$/.test(text),
  { secret: true },
);

export const flag = scalar<boolean, boolean | string>({
  expected: 'true or false',
  parse(text) {
    if (/^(true|yes|on)$/i.test(text)) return true;
    return /^(false|no|off)$/i.test(text) ? false : undefined;
  },
});

export const size = scalar<number, number | string>({
  expected: 'a size such as 8MiB, 512KB or a number of bytes, up to 15MiB',
  parse(text) {
    const [, amount, unit = 'b'] = /^(\d+(?:\.\d+(?= ?[km]))?) ?([km]i?b|b)?$/i.exec(text) ?? [];
    const bytes = Math.round(Number(amount) * (UNIT_BYTES[unit.toLowerCase()] ?? NaN));
    return within(bytes, 1, MAX_SIZE_BYTES);
  },
});

/** Read as the milliseconds between two calls. */
export const rate = scalar<number>({
  expected: 'a rate such as 10/s, 600/m or 5/10s',
  parse(text) {
    const [, calls, span, unit] = /^(\d+(?:\.\d+)?) ?\/ ?(\d*)([smhd])$/.exec(text) ?? [];
    const gapMs = (parseDuration(`${span || 1}${unit}`) ?? NaN) / Number(calls);
    return within(gapMs, Number.MIN_VALUE, Number.MAX_VALUE);
  },
});

export const hostName = checked(
  'a host name or an IP address, without a port',
  (text) =>
    isIP(text) ||
    isFQDN(text, { require_tld: false, allow_underscores: true, allow_numeric_tld: true }),
);

export const brokerName = checked(
  `a name of at most ${MAX_NAME_BYTES} bytes that does not start with "amq."`,
  (text) => isByteLength(text, 1, MAX_NAME_BYTES) && !/^amq\.|\p{C}/u.test(text),
);

/** A `#` is refused: it never reaches a server, and usually is an unescaped part of a password. */
export function parseUrl(text: string, schemes: string[]): URL | undefined {
  const url = URL.canParse(text) && !/[#\s]/.test(text) ? new URL(text) : undefined;
  return url && schemes.some((scheme) => text.toLowerCase().startsWith(`${scheme}://`))
    ? url
    : undefined;
}

export const httpUrl = checked(
  'an http or https URL, without spaces or #',
  (text) => parseUrl(text, ['http', 'https']) !== undefined,
);

export const origin = scalar<string>({
  expected: 'an origin such as https://partner.example:8443, without a path or wildcard',
  parse(text) {
    const url = parseUrl(text, ['http', 'https']);
    return url && url.href === `${url.origin}/` && !text.includes('*') ? url.origin : undefined;
  },
});
