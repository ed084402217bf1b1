import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import {
  type CanActivate,
  type ExecutionContext,
  HttpException,
  Injectable,
  SetMetadata,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import ipaddr from 'ipaddr.js';
import type { ServerOptions } from '../config/settings.js';
import { Service } from './service.js';

/** `probe` is open to all, `static` needs no token, and `metrics` takes its own token too. */
export type AccessLevel = 'probe' | 'static' | 'metrics';

export interface Refusal {
  readonly status: 401 | 403;
  readonly message: string;
}

type Request = Pick<IncomingMessage, 'headers'>;

const ACCESS = Symbol('access');

/** Excepts a controller or a route from the full rules. */
export function Access(level: AccessLevel): ClassDecorator & MethodDecorator {
  return SetMetadata(ACCESS, level);
}

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly reflector: Reflector,
    private readonly service: Service,
  ) {}

  canActivate(context: ExecutionContext): boolean {
    const targets = [context.getHandler(), context.getClass()];
    const level = this.reflector.getAllAndOverride<AccessLevel | undefined>(ACCESS, targets);
    const request = context.switchToHttp().getRequest<Request>();
    const refusal = refusalOf(request, this.service.settings.server, level);
    if (refusal) throw new HttpException(refusal.message, refusal.status);
    return true;
  }
}

/** Why a request may not go on, or undefined if it may. */
export function refusalOf(
  request: Request,
  server: ServerOptions,
  level?: AccessLevel,
): Refusal | undefined {
  if (level === 'probe') return undefined;
  if (isCrossSite(request)) {
    return { status: 403, message: 'A page of another site may not use this API' };
  }
  const { token } = server;
  const metricsToken = level === 'metrics' ? server.metricsToken : undefined;
  if (hasToken(request, token) || hasToken(request, metricsToken)) return undefined;
  if (token || metricsToken) {
    if (level === 'static') return undefined;
    const key = metricsToken ? 'server.metrics_token' : 'server.token';
    return { status: 401, message: `Send the header Authorization: Bearer <${key}>` };
  }
  if (servesProbesOnly(server)) return { status: 403, message: PROBES_ONLY };
  if (hasLoopbackHost(request)) return undefined;
  return {
    status: 403,
    message: 'The Host header must name localhost; set server.token to use another name',
  };
}

export const PROBES_ONLY =
  'server.host is not loopback and server.token is not set, so only /ping and /ready are served';

export function servesProbesOnly({ host, token }: ServerOptions): boolean {
  return !token && !isLoopback(host);
}

/** False if there is no token to have. Digests are compared, so that not even a length leaks. */
export function hasToken({ headers }: Request, token: string | undefined): boolean {
  const given = /^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
  if (!token || given === undefined) return false;
  // Node reads a header's bytes as Latin-1.
  const digest = hash('sha256', Buffer.from(given, 'latin1'), 'buffer');
  return timingSafeEqual(digest, hash('sha256', token, 'buffer'));
}

/** A page whose name was rebound to 127.0.0.1 still sends that name. Browsers always send one. */
export function hasLoopbackHost({ headers: { host } }: Request): boolean {
  return host === undefined || isLoopback(host.replace(/:\d*$/, ''));
}

/** Browsers send `Origin` with every POST, WebSocket and readable request to another site. */
export function isCrossSite({ headers }: Request): boolean {
  // The browser's own word holds even behind a proxy that rewrites `Host`.
  if (headers.origin === undefined || headers['sec-fetch-site'] === 'same-origin') return false;
  return !headers.host || URL.parse(headers.origin)?.host !== headers.host.toLowerCase();
}

function isLoopback(host: string): boolean {
  if (host === '127.0.0.1' || /^(?:[\w-]+\.)*localhost\.?$/i.test(host)) return true;
  const address = host.replace(/^\[(.*)\]$/, '$1');
  return ipaddr.isValid(address) && ipaddr.process(address).range() === 'loopback';
}
