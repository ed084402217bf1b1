import { useEffect, useState } from 'preact/hooks';

/** What is on show. It lives in the URL's fragment, so a view can be linked to and gone back to. */
export interface Route {
  consumer?: string;
  tab?: string;
  /** The job id that is searched for, among recent tries or dead letters. */
  job?: string;
  // The filter of dead letters.
  host?: string;
  stage?: string;
  reason?: string;
  since?: string;
}

export function queryOf(fields: object): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined && value !== '');
  return new URLSearchParams(given).toString();
}

export function linkTo(route: Route): string {
  return `#${queryOf(route)}`;
}

/** For typing in a field, which should not fill the browser's history. */
export function replaceRoute(route: Route): void {
  history.replaceState(null, '', linkTo(route));
  dispatchEvent(new Event('hashchange'));
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}
