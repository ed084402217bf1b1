/** A body of about `bytes` bytes, made of records as an API's would be. */
export function bodyOf(index, bytes) {
  const record = (n) => ({
    sku: `SKU-${index}-${n}`,
    quantity: n + 1,
    price: 19.99,
    note: 'gift wrap',
  });
  const body = { member: index, plan: 'gold', email: `member${index}@partner.example`, items: [] };
  const count = Math.max(
    0,
    Math.round((bytes - JSON.stringify(body).length) / (JSON.stringify(record(9)).length + 1)),
  );
  return { ...body, items: Array.from({ length: count }, (_, n) => record(n)) };
}

/** Job `index` calls and calls back one of `origins`. */
export function jobOf(index, origins, bytes = 300) {
  const origin = origins[index % origins.length];
  return {
    url: `${origin}/call/${index}`,
    method: 'POST',
    body: bodyOf(index, bytes),
    authentication: 'bench:correct-horse',
    callback_data: { url: `${origin}/callback/${index}`, method: 'POST', body: { action: 'done' } },
  };
}

export function* inBatches(count, make, size = 500) {
  for (let start = 0; start < count; start += size) {
    yield Array.from({ length: Math.min(size, count - start) }, (_, offset) =>
      make(start + offset),
    );
  }
}
