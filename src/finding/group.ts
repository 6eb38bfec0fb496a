export type Group<Item> = readonly [Item, ...Item[]];

/** The items that share a key, in the order in which each key first comes. */
export function grouped<Item>(items: Iterable<Item>, keyOf: (item: Item) => string): Group<Item>[] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

export const largestFirst = (a: Group<unknown>, b: Group<unknown>) => b.length - a.length;
