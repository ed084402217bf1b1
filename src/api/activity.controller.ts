import { BadRequestException, Controller, Get, NotFoundException } from '@nestjs/common';
import { Param, Query } from '@nestjs/common';
import { Activity, type ActivityReport, type TrySearch } from '../telemetry/activity.js';
import { Service } from './service.js';

@Controller('consumers/:name/activity')
export class ActivityController {
  private readonly activities: ReadonlyMap<string, Activity>;

  constructor({ settings, events }: Service) {
    this.activities = new Map(settings.consumers.map(({ name }) => [name, new Activity()]));
    events.on('try', (event) => this.activities.get(event.consumer)?.record(event));
  }

  @Get()
  report(@Param('name') name: string, @Query() query: Record<string, unknown>): ActivityReport {
    const activity = this.activities.get(name);
    if (activity) return activity.report(readSearch(query));
    const names = [...this.activities.keys()].join(', ');
    throw new NotFoundException(`No consumer is named ${name}; there are: ${names}`);
  }
}

function readSearch({ job_id: jobId, failed = 'false' }: Record<string, unknown>): TrySearch {
  if (jobId !== undefined && typeof jobId !== 'string') {
    throw new BadRequestException('job_id must be given once');
  }
  if (failed !== 'true' && failed !== 'false') {
    throw new BadRequestException(`failed must be true or false, got ${JSON.stringify(failed)}`);
  }
  return { jobId, failedOnly: failed === 'true' };
}
