import {
  BadRequestException,
  Controller,
  Get,
  HttpCode,
  NotFoundException,
  Param,
  Post,
  Query,
  Req,
} from '@nestjs/common';
import type { Request } from 'express';
import { type DeadLetterFilter, refusal } from '../admin/dead-letter-filter.js';
import type { DeadLetterSummary } from '../admin/dead-letter-summary.js';
import type { DeadLetter } from '../admin/dead-letter.js';
import { type BulkResult, type DeadLetterPage, DeadLetters } from '../admin/dead-letters.js';
import { consumerNamed } from '../client/enqueue.js';
import { isObject, JsonDocument } from '../job/json-document.js';
import { Depths } from './depths.js';
import { readBody } from './read-body.js';
import { Service } from './service.js';

type Parameters = Record<string, string | string[] | undefined>;

@Controller('consumers/:name')
export class DeadLettersController {
  constructor(
    private readonly service: Service,
    private readonly depths: Depths,
  ) {}

  @Get('dead')
  list(@Param('name') name: string, @Query() query: Parameters): Promise<DeadLetterPage> {
    const { offset, limit, ...filter } = query;
    const paging = { offset: countOf('offset', offset), limit: countOf('limit', limit) };
    return this.deadLettersOf(name).list(filterOf(filter), paging);
  }

  /** Not under `dead/`, where it would hide the job whose id is `summary`. */
  @Get('dead-summary')
  summary(@Param('name') name: string, @Query() query: Parameters): Promise<DeadLetterSummary> {
    return this.deadLettersOf(name).summary(filterOf(query));
  }

  @Get('dead/:id')
  async show(
    @Param('name') name: string,
    @Param('id') id: string,
    @Query() query: Parameters,
  ): Promise<DeadLetter> {
    const deadLetter = await this.deadLettersOf(name).show(id, filterOf(query));
    if (deadLetter) return deadLetter;
    throw new NotFoundException(`${name} has no dead letter with the id ${JSON.stringify(id)}`);
  }

  @Post('dead/replay')
  @HttpCode(200)
  replay(@Param('name') name: string, @Req() request: Request): Promise<BulkResult> {
    return this.apply('replay', name, request);
  }

  @Post('dead/purge')
  @HttpCode(200)
  purge(@Param('name') name: string, @Req() request: Request): Promise<BulkResult> {
    return this.apply('purge', name, request);
  }

  private async apply(
    action: 'replay' | 'purge',
    name: string,
    request: Request,
  ): Promise<BulkResult> {
    const deadLetters = this.deadLettersOf(name);
    // Passing over a `?dry_run` or a `?host` would do more than was asked for.
    if (Object.keys(request.query).length > 0) {
      throw new BadRequestException('The selection and dry_run go in the body, not in the query');
    }
    const { value } = JsonDocument.parse(await readBody(request));
    if (!isObject(value)) {
      throw new BadRequestException('The body must be an object, such as {"ids": ["a-job-id"]}');
    }
    const { dry_run: dryRun = false, ...selection } = value;
    if (typeof dryRun !== 'boolean') throw refusal('dry_run', 'true or false', dryRun);
    const result = await deadLetters[action](selection, { dryRun });
    if (!dryRun) {
      const { count } = result;
      this.depths.forget();
      this.service.log.info({ consumer: name, count }, `Dead letters: ${action} of ${count} done`);
    }
    return result;
  }

  private deadLettersOf(name: string): DeadLetters {
    const { broker, settings } = this.service;
    return new DeadLetters(broker, consumerNamed(settings.consumers, name));
  }
}

/** A form sends its blank fields too. They do no harm here, where nothing is changed. */
function filterOf(query: Parameters): DeadLetterFilter {
  const given = Object.entries(query).filter(([, value]) => value !== '');
  return Object.fromEntries(
    given.map(([name, value]) => [name, name === 'ids' ? [value].flat() : value]),
  );
}

function countOf(name: string, value: Parameters[string]): number | undefined {
  if (!value) return undefined;
  if (typeof value === 'string' && /^\d+$/.test(value)) return Number(value);
  throw refusal(name, 'a whole number', value);
}
