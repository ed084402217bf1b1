/** A map that forgets the entry set longest ago when it is full. */
export class RecentMap<V> extends Map<string, V> {
  constructor(private readonly capacity: number) {
    super();
  }

  override set(key: string, value: V): this {
    this.delete(key);
    if (this.size >= this.capacity) this.delete(this.keys().next().value as string);
    return super.set(key, value);
  }
}
