export interface Random {
  chance(probability: number): boolean;
  /** A whole number, both bounds included. */
  between(least: number, most: number): number;
  /** As likely between 1 and 10 as between 10 and 100, so that short and long delays both occur. */
  spread(least: number, most: number): number;
  pick<Value>(values: readonly Value[]): Value;
  token(): string;
}

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** A counter through an integer hash: neighbouring seeds give unrelated streams. */
export function seededRandom(seed: number): Random {
  const hash = (value: number): number => {
    const once = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
    const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
    return twice ^ (twice >>> 16);
  };
  const stream = hash(seed + 1);
  let draws = 0;
  const word = (): number => hash(hash(++draws) ^ stream) >>> 0;
  const fraction = (): number => word() / 2 ** 32;
  const between = (least: number, most: number): number => least + Math.floor(fraction() * (most - least + 1));
  const hex = (bits: number): string =>
    `${HEX[bits >>> 24]}${HEX[(bits >>> 16) & 255]}${HEX[(bits >>> 8) & 255]}${HEX[bits & 255]}`;
  return {
    chance: (probability) => fraction() < probability,
    between,
    spread: (least, most) => Math.round(least * (most / least) ** fraction()),
    pick: <Value>(values: readonly Value[]) => values[between(0, values.length - 1)] as Value,
    token: () => hex(word()) + hex(word()),
  };
}
