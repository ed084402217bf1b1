// Gives the service's own subclass async hooks, as editing src/consumers would.
import { MembershipConsumer } from '../../dist/consumers/membership.consumer.js';
import { BaseConsumer } from '../../dist/index.js';

const stock = BaseConsumer.prototype;

Object.assign(MembershipConsumer.prototype, {
  async isSuccess(response) {
    return stock.isSuccess.call(this, response) && response.text.includes('ACTIVE');
  },
  async handleFailed(failure) {
    return stock.handleFailed.call(this, failure);
  },
  async handleSuccess(result) {
    this.lastJobId = result.job_id;
  },
});
