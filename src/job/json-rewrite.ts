import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  COMMA,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  decodeString,
  stringEnd,
  valueEnd,
} from './json-scan.js';

export interface Rewrite {
  /** Picks members by name. `parent` is the name of the member that holds their object. */
  readonly picks?: (name: string, parent: string) => boolean;
  /** New JSON for a picked member's value, or undefined to leave the member out. */
  readonly picked?: (json: string, name: string) => string | undefined;
  readonly name?: (name: string) => string;
  /** `name` is that of the nearest member around the string. */
  readonly string: (value: string, name: string) => string;
  /** New JSON for a number, `true`, `false` or `null`. */
  readonly literal?: (json: string) => string;
}

/** Edits compact, valid JSON in one pass. Whatever is not edited keeps its exact text. */
export function rewriteJson(text: string, rewrite: Rewrite, rootName = ''): string {
  let output = '';
  let copied = 0;

  function replace(start: number, end: number, json: string): void {
    output += text.slice(copied, start) + json;
    copied = end;
  }

  function visitValue(start: number, name: string): number {
    const code = text.charCodeAt(start);
    if (code === OPEN_OBJECT) return visitObject(start, name);
    if (code === OPEN_ARRAY) return visitArray(start, name);
    const end = valueEnd(text, start);
    if (code === QUOTE) {
      const value = decodeString(text.slice(start, end));
      const edited = rewrite.string(value, name);
      if (edited !== value) replace(start, end, JSON.stringify(edited));
    } else if (rewrite.literal) replace(start, end, rewrite.literal(text.slice(start, end)));
    return end;
  }

  function visitArray(start: number, name: string): number {
    let at = start + 1;
    while (text.charCodeAt(at) !== CLOSE_ARRAY) at = afterComma(visitValue(at, name));
    return at + 1;
  }

  function visitObject(start: number, parent: string): number {
    let at = start + 1;
    let hasKept = false;
    while (text.charCodeAt(at) !== CLOSE_OBJECT) {
      const colon = stringEnd(text, at);
      const name = decodeString(text.slice(at, colon));
      let end: number;
      if (rewrite.picks?.(name, parent)) {
        end = valueEnd(text, colon + 1);
        const json = rewrite.picked?.(text.slice(colon + 1, end), name);
        // A member that is left out takes one comma with it.
        if (json !== undefined) replace(colon + 1, end, json);
        else if (hasKept) replace(at - 1, end, '');
        else replace(at, afterComma(end), '');
        hasKept ||= json !== undefined;
      } else {
        const edited = rewrite.name?.(name) ?? name;
        if (edited !== name) replace(at, colon, JSON.stringify(edited));
        end = visitValue(colon + 1, name);
        hasKept = true;
      }
      at = afterComma(end);
    }
    return at + 1;
  }

  function afterComma(at: number): number {
    return text.charCodeAt(at) === COMMA ? at + 1 : at;
  }

  visitValue(0, rootName);
  return output + text.slice(copied);
}
