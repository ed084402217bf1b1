export { always, type Answer, type ScriptedResponse } from './answer.js';
export type { KitOptions } from './kit-settings.js';
export type { DeadLetter, SentCall, SentReply } from './records.js';
export { type Envelope, testConsumer, type TestKit } from './test-kit.js';
