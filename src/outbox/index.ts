export { InvalidJobError, type JobInput } from '../job/job.js';
export { OUTBOX_SCHEMA } from './schema.js';
export { type Query, type Transaction, writeEvent, writeJob } from './write.js';
