import { EgressGuard, isEgressRule } from '../../src/http/egress.js';
import { serve, setUp } from './fixtures.js';

const guardOf = (rules = {}) => new EgressGuard({ allow: [], deny: [], ...rules });
const permits = (rules, address, host = 'a.test') => !guardOf(rules).refusal(host, address, 80);

describe('the address check', () => {
  it.each([
    '169.254.169.254',
    '::ffff:169.254.169.254',
    '::ffff:a9fe:a9fe',
    '::a9fe:a9fe',
    '64:ff9b::a9fe:a9fe',
    '2002:a9fe:a9fe::1',
    '2852039166',
    '0xa9.0xfe.0xa9.0xfe',
    'fe80::1%eth0',
    'fd00:ec2::254',
    '100.100.100.200',
    '168.63.129.16',
  ])('denies %s by default, and under a broad allowance', (address) => {
    expect(permits({}, address)).toBe(false);
    expect(permits({ allow: ['private', '0.0.0.0/0', '::/0', 'a.test'] }, address)).toBe(false);
  });

  it.each([
    '127.0.0.1',
    '0.0.0.0',
    '::',
    '::1',
    '10.1.2.3',
    '100.64.0.1',
    'fd12::1',
    '::ffff:192.168.0.1',
    '64:ff9b::a00:1',
  ])('allows %s unless private addresses are denied', (address) => {
    expect(permits({}, address)).toBe(true);
    expect(permits({ deny: ['private'] }, address)).toBe(false);
  });

  it.each([
    [{ deny: ['private'] }, '93.184.216.34', true],
    [{ deny: ['private'] }, '64:ff9b::5db8:d822', true],
    [{ deny: ['private'], allow: ['10.1.0.0/16'] }, '10.1.2.3', true],
    [{ deny: ['private'], allow: ['10.1.0.0/16'] }, '10.2.2.3', false],
    [{ deny: ['127.0.0.0/8'] }, '0.0.0.0', false],
    [{ deny: ['::ffff:10.0.0.0/104'] }, '10.9.9.9', false],
    [{ deny: ['A.Test.'] }, '93.184.216.34', false],
    [{ deny: ['*.test'] }, '93.184.216.34', false],
    [{ deny: ['test'] }, '93.184.216.34', true],
    [{ allow: ['169.254.1.1'] }, '169.254.1.1', true],
    [{ allow: ['169.254.1.0/24'] }, '169.254.1.1', true],
  ])('with %j gives %s the answer %s', (rules, address, expected) => {
    expect(permits(rules, address)).toBe(expected);
  });

  it("denies QueuePro's port on this machine only", () => {
    const guard = guardOf();
    guard.denyOwnPort(7420);
    for (const address of ['127.0.0.2', '::1', '0.0.0.0', '::', '::ffff:127.0.0.1']) {
      expect(guard.refusal('a.test', address, 7420)).toMatch(/QueuePro's own/);
    }
    expect(guard.refusal('a.test', '127.0.0.1', 7421)).toBeUndefined();
    expect(guard.refusal('a.test', '93.184.216.34', 7420)).toBeUndefined();
  });

  it('tells rules from mistakes', () => {
    const rules = ['private', 'a.test', '*.a.test', '10.0.0.1', '10.0.0.0/8', '::1', 'fd00::/8'];
    const mistakes = ['', '10.0.0', '10.0.0.0/33', '300.0.0.1', 'http://a.test', 'a.test:80', '*'];
    expect([...rules, ...mistakes].filter(isEgressRule)).toEqual(rules);
  });
});

describe('the guard on real connections', () => {
  it('keeps a name from reaching a denied address, unless it is allowed', async () => {
    const a = await serve();
    const origin = `http://partner.test:${a.port}`;
    const { error } = await setUp({ egress: { deny: ['private'] } }).call(origin);
    const message = 'egress.deny forbids partner.test (127.0.0.1)';
    expect(error).toEqual({ kind: 'denied', message });
    expect(a.sockets).toHaveLength(0);
    const { call } = setUp({ egress: { deny: ['private'], allow: ['partner.test'] } });
    expect((await call(origin)).response.status).toBe(200);
  });

  it("keeps jobs and this.http from QueuePro's own port, in any spelling", async () => {
    const own = await serve();
    const { call, http, transport } = setUp();
    transport.denyOwnPort(own.port);
    for (const host of ['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]', 'own.test']) {
      expect((await call(`http://${host}:${own.port}`)).error.kind).toBe('denied');
    }
    await expect(http.get(own.origin)).rejects.toThrow(/QueuePro's own/);
    expect(own.sockets).toHaveLength(0);
  });
});
