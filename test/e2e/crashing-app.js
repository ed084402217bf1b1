import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { BaseConsumer, Consumer, QueueProModule } from 'queuepro';

class CrashingConsumer extends BaseConsumer {
  isSuccess(response, job) {
    if (job.job_id === 'poison') process.exit(7);
    return super.isSuccess(response);
  }
}
Consumer('test')(CrashingConsumer);

class AppModule {}
Module({ imports: [QueueProModule.forRoot()], providers: [CrashingConsumer] })(AppModule);

await NestFactory.createApplicationContext(AppModule);
