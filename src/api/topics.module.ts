import { Module } from '@nestjs/common';
import { Catalogue } from '../topics/catalogue.js';
import { Tickets } from '../topics/tickets.js';
import { Service } from './service.js';
import { TopicsUpgrade } from './topics-upgrade.js';
import { TopicsController } from './topics.controller.js';

@Module({
  controllers: [TopicsController],
  providers: [
    TopicsUpgrade,
    {
      provide: Catalogue,
      inject: [Service],
      useFactory: ({ settings }: Service) => new Catalogue(settings.topics, settings.consumers),
    },
    {
      provide: Tickets,
      inject: [Service],
      useFactory: ({ settings }: Service) => new Tickets(settings.server.token),
    },
  ],
})
export class TopicsModule {}
