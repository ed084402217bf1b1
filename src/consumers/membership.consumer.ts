import { BaseConsumer, Consumer } from '../index.js';

/**
 * Runs the `membership-consumer` block of `application.yml`. Override `isSuccess`, `handleFailed`
 * or `handleSuccess` here. Every provider and module exported from this folder is loaded at start.
 */
@Consumer('membership')
export class MembershipConsumer extends BaseConsumer {}
