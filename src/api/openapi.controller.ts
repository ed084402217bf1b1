import { Controller, Get } from '@nestjs/common';

@Controller()
export class OpenApiController {
  @Get('openapi.json')
  async description(): Promise<object> {
    return (await import('./openapi/document.js')).document;
  }
}
