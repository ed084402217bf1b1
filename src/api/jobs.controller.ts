import {
  BadRequestException,
  type BeforeApplicationShutdown,
  Controller,
  Post,
  Req,
  Res,
  ServiceUnavailableException,
} from '@nestjs/common';
import type { Request, Response } from 'express';
import { readJobBatch } from '../admin/job-batch.js';
import { consumerNamed, enqueue, type PreparedJob } from '../client/enqueue.js';
import { Replies, ReplyTimeoutError } from '../client/replies.js';
import { traceContextOf } from '../consumer/trace-context.js';
import { formatDuration, parseDuration } from '../job/duration.js';
import { MAX_BODY_BYTES, readBody } from './read-body.js';
import { Service } from './service.js';

const MAX_JOBS = 100_000;
const MAX_WAIT_MS = 600_000;

@Controller('consumers/:name/jobs')
export class JobsController implements BeforeApplicationShutdown {
  private readonly replies: Replies;
  private readonly storing = new Set<Promise<void>>();
  private closing = false;

  constructor(private readonly service: Service) {
    this.replies = new Replies(service.broker);
  }

  @Post()
  async add(@Req() request: Request<{ name: string }>, @Res() response: Response): Promise<void> {
    const options = consumerNamed(this.service.settings.consumers, request.params.name);
    const waitMs = waitMsOf(request.query);
    const body = await readBody(request, Math.max(MAX_BODY_BYTES, options.rules.maxJobBytes));
    const jobs = await readJobBatch(options, body, traceContextOf(request.headers), MAX_JOBS);
    if (waitMs !== undefined && jobs.length !== 1) {
      throw new BadRequestException(`wait takes one job, got ${jobs.length}`);
    }
    if (this.closing) throw new ServiceUnavailableException('Stopping; nothing was stored');

    const answered =
      waitMs === undefined ? this.store(jobs, response) : this.run(jobs[0]!, waitMs, response);
    this.storing.add(answered);
    await answered.finally(() => this.storing.delete(answered));
  }

  /** A producer whose connection closed with no answer would send a stored job again. */
  async beforeApplicationShutdown(): Promise<void> {
    this.closing = true;
    await Promise.allSettled([this.replies.close(), ...this.storing]);
  }

  private async store(jobs: PreparedJob[], response: Response): Promise<void> {
    const ids = await enqueue(this.service.broker, jobs);
    answer(response, 202, JSON.stringify({ ids }));
  }

  private async run(job: PreparedJob, waitMs: number, response: Response): Promise<void> {
    const callerLeft = new AbortController();
    response.once('close', () => callerLeft.abort());
    try {
      const reply = await this.replies.request(job, waitMs, callerLeft.signal);
      answer(response, isGivenUp(reply) ? 502 : 200, reply);
    } catch (error) {
      if (callerLeft.signal.aborted) return;
      if (!(error instanceof ReplyTimeoutError)) throw error;
      answer(response, 202, JSON.stringify({ ids: [job.id] }));
    }
  }
}

function answer(response: Response, status: number, json: string | Buffer): void {
  response.status(status).setHeader('content-type', 'application/json; charset=utf-8').end(json);
}

function waitMsOf({ wait, ...others }: Request['query']): number | undefined {
  if (Object.keys(others).length > 0) {
    throw new BadRequestException(
      "The only query parameter is wait; a job's fields go in the body",
    );
  }
  if (wait === undefined) return undefined;
  const waitMs = parseDuration(wait);
  if (waitMs !== undefined && waitMs <= MAX_WAIT_MS) return waitMs;
  throw new BadRequestException(
    `wait must be a duration with a unit, such as 10s, of at most ${formatDuration(MAX_WAIT_MS)}`,
  );
}

/** A result may hold a producer's own `error` field, but it always has a `response` too. */
function isGivenUp(reply: Buffer): boolean {
  try {
    const { error, response } = JSON.parse(reply.toString()) as Record<string, unknown>;
    return typeof error === 'string' && response === undefined;
  } catch {
    // A subclass's `toReply` may answer with anything.
    return false;
  }
}
