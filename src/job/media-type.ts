export const JSON_TYPE = 'application/json';

export function isJsonType(contentType: string): boolean {
  return /^\s*[\w.-]+\/(?:[\w.+-]+\+|x-)?json\s*(?:[;,]|$)/i.test(contentType);
}

export function isFormType(contentType: string): boolean {
  return /^\s*application\/x-www-form-urlencoded\s*(?:[;,]|$)/i.test(contentType);
}

const TEXT_TYPE =
  /^\s*(?:text\/|[\w.-]+\/(?:[\w.+-]+\+|x-)?(?:xml|yaml|ndjson|jsonl|javascript|graphql)\s*(?:[;,]|$))/i;

export function isTextType(contentType: string): boolean {
  return TEXT_TYPE.test(contentType) || isJsonType(contentType) || isFormType(contentType);
}

export function charsetOf(contentType: string): string | undefined {
  return /;\s*charset="?([\w.:-]+)/i.exec(contentType)?.[1];
}
