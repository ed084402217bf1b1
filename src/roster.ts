/**
 * Holds things that come and go by the thousand, in no order. A Set or a Map would keep them all
 * alive until the next full garbage collection: V8 chains each table that it outgrows, entries and
 * all, to the next.
 */
export class Roster<T extends object> {
  private readonly places: (T | undefined)[] = [];
  private readonly vacant: number[] = [];

  get size(): number {
    return this.places.length - this.vacant.length;
  }

  /** Returns the item's place, which is to be vacated once. */
  add(item: T): number {
    const place = this.vacant.pop() ?? this.places.length;
    this.places[place] = item;
    return place;
  }

  vacate(place: number): void {
    this.places[place] = undefined;
    this.vacant.push(place);
  }

  list(): T[] {
    return this.places.filter((item) => item !== undefined);
  }
}
