import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { afterTest, startApp, target } from '../support/app.js';
import { describeChromium, launchChromium } from '../support/chromium.js';
import { answerJson } from '../support/target.js';
import { waitFor } from '../support/wait-for.js';

const MARKUP = '<img src=x onerror="document.title=1"><script>document.title=2</script>';

const serve = (options = {}) => startApp('embedded', { serve: true, ...options });
const failing = (status, body = 'no') => target((response) => response.writeHead(status).end(body));
const jobsFor = ({ url }, prefix, count) =>
  Array.from({ length: count }, (_, index) => ({ job_id: `${prefix}-${index}`, url }));

/** A reverse proxy that serves `url` under /ops/, and nothing else. */
async function behindPrefix(url) {
  const proxy = createServer((incoming, response) => {
    const { method, headers, url: path } = incoming;
    if (!path.startsWith('/ops/')) return response.writeHead(404).end();
    const forwarded = request(url + path.slice(4), { method, headers }, (answer) =>
      answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(forwarded.on('error', () => response.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${proxy.address().port}/ops/`;
}

describeChromium('the dashboard', () => {
  let browser;
  beforeAll(async () => (browser = await launchChromium()));
  afterAll(() => browser.close());

  /** Any test fails if the page throws, breaks its own policy or asks for something outside `url`. */
  async function open(url, options = {}) {
    const page = await browser.newPage(options);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (line) => /Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    page.on(
      'request',
      (sent) => sent.url().startsWith(url.split('#')[0]) || faults.push(sent.url()),
    );
    pages.push({ page, faults });
    await page.goto(url);
    return page;
  }
  const pages = [];
  afterEach(async () => {
    const opened = pages.splice(0);
    await Promise.all(opened.map(({ page }) => page.close()));
    expect(opened.flatMap(({ faults }) => faults)).toEqual([]);
  });

  const see = (scope, text) => scope.getByText(text).first().waitFor();
  const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
  const region = (page, name) => page.getByRole('region', { name, exact: true });
  const rows = (page, name) => region(page, name).locator('tbody tr');
  const twoPolls = async (page) => {
    for (let poll = 0; poll < 2; poll++) await page.waitForResponse(/consumers\?/);
  };

  test('takes a first job from its form, behind a path prefix', async () => {
    const [app, partner] = [await serve(), await target()];
    const url = await behindPrefix(app.url);
    const page = await open(url);
    await see(page, 'No jobs yet');
    await see(page, `curl '${url}consumers/test/jobs'`);

    await page.getByRole('link', { name: 'Send a job' }).click();
    await page.getByRole('textbox').fill('{"url": "ftp://partner.example"}');
    await press(page, 'Send');
    expect(await page.getByRole('alert').innerText()).toMatch(/Not accepted.*url/);

    await page.getByRole('textbox').fill(`{"url": "${partner.url}", "body": 9007199254740993}`);
    await press(page, 'Send');
    await page.getByRole('link', { name: 'See the tries' }).click();
    await see(region(page, 'Recent tries'), 'Succeeded');
    await see(region(page, 'Hosts'), partner.url);
    await see(region(page, 'Queues'), /^Results1unread/);
    expect(partner.calls.map(({ body }) => body)).toEqual(['9007199254740993']);

    await waitFor(async () => {
      await app.publish({ url: partner.url });
      return /p50\s*[\d.]+ m?s/.test(await region(page, 'Latency').innerText());
    });
  });

  test('finds tries by job id, and polls without disturbing focus or selection', async () => {
    const [app, partner] = [await serve(), await target()];
    await app.publish([...jobsFor(partner, 'order', 2), ...jobsFor(partner, 'mail', 3)]);
    const page = await open(`${app.url}/`, { viewport: { width: 390, height: 700 } });
    await waitFor(async () => (await rows(page, 'Recent tries').count()) === 5);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);

    await page.getByRole('searchbox').pressSequentially('order');
    await waitFor(async () => (await rows(page, 'Recent tries').count()) === 2);
    await page.getByText('order-1').evaluate((id) => getSelection().selectAllChildren(id));
    const state = () =>
      page.evaluate(() => [String(getSelection()), document.activeElement.value, scrollY]);
    const before = await state();
    await app.publish(jobsFor(partner, 'order-new', 60));
    await app.results(65);
    await twoPolls(page);
    expect(await state()).toEqual(['order-1', 'order', before[2]]);

    await page.evaluate(() => getSelection().removeAllRanges());
    await see(page, 'order-new');
  });

  test("shows a dead letter's tries, with the target's markup as text and no secret", async () => {
    const [app, partner] = [
      await serve({ consumer: { max_tries: 2 } }),
      await failing(500, MARKUP),
    ];
    const body = `{"id": 9007199254740993, "note": ${JSON.stringify(MARKUP + 'x'.repeat(9000))}}`;
    await app.publish(
      `{"job_id": "a", "url": "${partner.url}", "authentication": "me:hunter2", "body": ${body}}`,
    );
    await app.deadLetters();
    const page = await open(`${app.url}/#tab=dead&job=a`);
    await press(page, 'a');
    const detail = page.getByRole('dialog');
    await see(detail, '9007199254740993');
    await twoPolls(page);
    expect(await detail.locator('li pre').allInnerTexts()).toEqual([MARKUP, MARKUP]);
    expect(await detail.locator('img, script').count()).toBe(0);
    expect(await page.content()).not.toContain('hunter2');

    await page.keyboard.press('Escape');
    await detail.waitFor({ state: 'detached' });
    expect(await page.evaluate(() => document.activeElement.textContent)).toBe('a');
  });

  test('opens and purges the one that was chosen of two dead letters with one id', async () => {
    const [app, partner] = [await serve({ consumer: { max_tries: 1 } }), await failing(500, '')];
    for (const [index, mark] of ['mark-first', 'mark-second'].entries()) {
      await app.publish({ job_id: 'twin', url: partner.url, body: [mark, 'x'.repeat(9000)] });
      await app.deadLetters(index + 1);
    }
    const page = await open(`${app.url}/#tab=dead`);
    await page.getByRole('button', { name: 'twin', exact: true }).nth(1).click();
    await see(page.getByRole('dialog'), 'mark-second');
    await press(page.getByRole('dialog'), 'Purge');
    await see(page.getByRole('dialog'), 'Purge 1 dead letter?');
  });

  test('groups, pages, replays and purges dead letters', async () => {
    const app = await serve({ consumer: { max_tries: 1 } });
    const [billing, crm] = [await failing(403), await failing(404)];
    await app.publish([...jobsFor(billing, 'bill', 27), ...jobsFor(crm, 'crm', 3)]);
    await app.deadLetters(30);
    const page = await open(`${app.url}/#tab=dead`);
    const dialog = page.getByRole('dialog');
    await see(page, '30 dead letters by host and reason');
    expect(await rows(page, 'Causes').allInnerTexts()).toEqual([
      expect.stringMatching(/HTTP 403\s+27\s/),
      expect.stringMatching(/HTTP 404\s+3\s/),
    ]);
    await press(page, 'Next');
    await see(page, '26–30 of 30');

    billing.answer = (response) => answerJson(response);
    await page.getByRole('link', { name: 'HTTP 403' }).click();
    await see(page, '27 dead letters by host and reason');
    await page
      .getByRole('button', { name: /^bill-/ })
      .first()
      .click();
    await press(dialog, 'Replay');
    await see(dialog, 'Replay 1 dead letter?');
    await press(dialog, 'Replay');
    await see(page, 'Replayed 1 dead letter.');
    await press(page, 'Replay matching');
    await press(dialog, 'Replay');
    await see(page, 'No dead letter matches');
    expect(await app.results(27)).toHaveLength(27);

    await page.getByRole('link', { name: 'Clear' }).click();
    await press(page, 'Purge all');
    await see(dialog, 'Purge 3 dead letters?');
    await press(dialog, 'Cancel');
    expect(await app.messagesIn(app.queues.dead)).toHaveLength(3);
    await press(page, 'Purge all');
    await press(dialog, 'Purge');
    await see(page, 'No dead letters');
    expect(await app.messagesIn(app.queues.dead)).toEqual([]);
    expect(crm.calls).toHaveLength(3);
  });

  test('asks for the token, refuses a wrong one and keeps the right one for the tab', async () => {
    const token = 'a-long-enough-secret-token';
    const app = await serve({ config: { server: { token } } });
    const page = await open(`${app.url}/`);
    const signIn = async (text) => {
      await page.getByLabel('Token').fill(text);
      await press(page, 'Sign in');
    };
    await signIn('wrong €');
    await see(page, 'That token was refused.');
    await signIn(token);
    await see(page, 'No jobs yet');
    await page.reload();
    await see(page, 'Bearer $QUEUEPRO_TOKEN');
    expect(page.url() + (await page.content())).not.toContain(token);

    await press(page, 'Sign out');
    await see(page, 'Sign in to QueuePro');
    expect(await page.evaluate(() => sessionStorage.length + localStorage.length)).toBe(0);
  });

  test('points out unread results, a lost broker and a lost worker', async () => {
    const app = await serve();
    const result = { to: { queue: app.queues.success }, body: Buffer.from('{}'), headers: {} };
    await app.broker.publish(Array(1000).fill({ ...result, properties: {} }));
    const page = await open(`${app.url}/`);
    await see(page, 'Nobody reads the success queue.');
    await app.broker.close();
    await see(page, 'The broker is unavailable.');
    await app.nest.close();
    await see(page, 'The worker does not answer.');
  });

  test('is served under a strict policy, and serves no other file', async () => {
    const app = await serve();
    const policy = (await fetch(app.url)).headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'");
    expect(policy).not.toContain('unsafe');
    for (const name of ['app.d.ts', '..%2Fassets.js']) {
      expect((await fetch(`${app.url}/assets/${name}`)).status).toBe(404);
    }
  });
});
