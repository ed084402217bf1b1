import fc from 'fast-check';
import { Roster } from '../../src/roster.js';
import { seeded } from './job/fixtures.js';

test('a roster holds what was added and not vacated, in no more places than it held at once', () => {
  fc.assert(
    fc.property(fc.array(fc.option(fc.nat(), { freq: 2 }), { size: 'large' }), (steps) => {
      const roster = new Roster();
      const held = [];
      let most = 0;
      steps.forEach((leaver, id) => {
        if (leaver === null || held.length === 0) {
          const place = roster.add({ id });
          most = Math.max(most, held.push({ id, place }));
          expect(place).toBeLessThan(most);
        } else {
          roster.vacate(held.splice(leaver % held.length, 1)[0].place);
        }
      });
      const listed = roster.list().sort((a, b) => a.id - b.id);
      expect(listed).toEqual(held.map(({ id }) => ({ id })));
      expect(roster.size).toBe(held.length);
    }),
    seeded,
  );
});
