// A user's app. check-install.js compiles it against the installed package, as ESM and CommonJS.
import { Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  BaseConsumer,
  type CallResponse,
  Consumer,
  type Failure,
  giveUp,
  type JobResult,
  QueueProModule,
  type Verdict,
} from 'queuepro';

@Injectable()
class Members {
  async activate({ job_id: id, tries }: JobResult): Promise<void> {
    console.log(`activated ${id} after ${tries} tries`);
  }
}

@Consumer('membership')
class MembershipConsumer extends BaseConsumer {
  constructor(private readonly members: Members) {
    super();
  }

  override isSuccess(response: CallResponse): boolean {
    return super.isSuccess(response) && response.text.includes('ACTIVE');
  }

  override handleFailed(failure: Failure): Verdict {
    return failure.response?.status === 410
      ? giveUp('member was deleted')
      : super.handleFailed(failure);
  }

  override async handleSuccess(result: JobResult): Promise<void> {
    await this.members.activate(result);
  }
}

@Module({ imports: [QueueProModule.forRoot()], providers: [Members, MembershipConsumer] })
class AppModule {}

void NestFactory.createApplicationContext(AppModule).then((app) => app.enableShutdownHooks());
