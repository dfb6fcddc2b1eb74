/** A sentence that offers the known name nearest to `given`, or "" when none is near. */
export function didYouMean(given: string, known: readonly string[]): string {
  const typed = simplified(given);
  const [nearest] = known
    .map((name) => ({ name, distance: editDistance(typed, simplified(name)) }))
    .filter(({ name, distance }) => distance <= Math.max(2, typed.length / 4) || overlaps(typed, simplified(name)))
    .sort((a, b) => a.distance - b.distance);
  return nearest ? ` Did you mean "${nearest.name}"?` : "";
}

function simplified(name: string): string {
  return name.slice(0, 64).toLowerCase().replace(/[_-]/g, "");
}

function overlaps(a: string, b: string): boolean {
  return Math.min(a.length, b.length) >= 4 && (a.includes(b) || b.includes(a));
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const replaced = (row[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      next.push(Math.min(replaced, (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}
