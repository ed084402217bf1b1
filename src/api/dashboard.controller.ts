import { extname } from 'node:path';
import { Controller, Get, NotFoundException, Param, Res } from '@nestjs/common';
import type { Response } from 'express';
import { loadAssets } from '../dashboard/assets.js';
import { Access } from './access.js';

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser itself then refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
].join('; ');

@Access('static')
@Controller()
export class DashboardController {
  private assets: Promise<ReadonlyMap<string, string>> | undefined;

  @Get()
  page(@Res() response: Response): Promise<void> {
    return this.asset('index.html', response);
  }

  @Get('assets/:name')
  async asset(@Param('name') name: string, @Res() response: Response): Promise<void> {
    this.assets ??= loadAssets().catch((error: unknown) => {
      this.assets = undefined;
      throw error;
    });
    const text = (await this.assets).get(name);
    if (text === undefined) throw new NotFoundException('The dashboard has no such file');
    response.set('content-security-policy', POLICY).type(extname(name)).send(text);
  }
}
