import type { Call } from './job.js';
import { HIDDEN } from './secrets.js';

const SCHEME = /^\s*[a-z][\w+.-]{0,30}:(?:\\?\/){2}/i;

/** From the `://` of a URL in any text, JSON-escaped too, to its end. */
const URL_IN_TEXT = /:(?:\\?\/){2}[^\s"<>]+/g;

/** The query of a relative URL, as in a `Location` header. */
const QUERY_IN_TEXT = /\?[^\s"<>=?]+=[^\s"<>]*/g;

const USERINFO_IN_TEXT = /(?<=:\/\/)[^\s"<>/?#]*@/g;
const ACCOUNT_SCHEME = /(?:ssh|sftp|sips?|xmpp):\/\/$/i;

export function showCall({ origin, path }: Call): string {
  const query = path.indexOf('?');
  return query < 0 ? origin + path : origin + path.slice(0, query) + showQuery(path.slice(query));
}

/** Any URL, even a broken one, without its credentials and query values. */
export function showUrl(url: string): string {
  const scheme = SCHEME.exec(url)?.[0] ?? '';
  const rest = url.slice(scheme.length);
  const queryStart = rest.search(/[?#]|$/);
  const address = rest.slice(0, queryStart);
  const query = rest.slice(queryStart);
  const isSound = scheme !== '' && URL.canParse(url);
  // A password with a bare ? or # in it leaves no way to tell where the secret part ends.
  const mayBeInPassword = isSound ? address.includes('@') : !address.startsWith('/');
  if (query.includes('@') && mayBeInPassword) return scheme + HIDDEN;
  const at = address.lastIndexOf('@');
  const isInPath = /^[^/@]*\//.test(address) && isSound && /^\s*http/i.test(scheme);
  return scheme + (at < 0 || isInPath ? address : HIDDEN + address.slice(at)) + showQuery(query);
}

export function showUrlsIn(text: string): string {
  return text
    .replace(URL_IN_TEXT, (rest, at: number) => {
      const scheme = /https?$/i.test(text.slice(Math.max(0, at - 5), at)) ? 'http' : 'other';
      return showUrl(scheme + rest).slice(scheme.length);
    })
    .replace(QUERY_IN_TEXT, showQuery);
}

/** A `url` field that passed the checks, as it was written but for its credentials. */
export function withoutUserinfo(url: string): string {
  return url.replace(/^(\s*https?:\/\/)[/\\]*[^/\\?#]*@/i, '$1');
}

export function withoutUserinfoIn(text: string): string {
  return text.replace(USERINFO_IN_TEXT, (userinfo, at: number) => {
    // With no password, it may be a list that goes on to an e-mail address, or name an account.
    const isAddress =
      /[,;]/.test(userinfo) || ACCOUNT_SCHEME.test(text.slice(Math.max(0, at - 8), at));
    return isAddress && !userinfo.includes(':') ? userinfo : '';
  });
}

function showQuery(query: string): string {
  return query.replace(/([?&#])([^&#]+)/g, (_pair, separator: string, pair: string) => {
    // A part with no value may be a token by itself, and base64 ends in an equals sign.
    const name = /^[^=]*=(?=[^=])/.exec(pair)?.[0] ?? '';
    return separator + name + HIDDEN;
  });
}
