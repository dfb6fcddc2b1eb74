import { oneLine } from "./terminal.ts";

/** Columns that line up, a line a row, whatever the cells hold. */
export function table(rows: string[][], maxCharacters = 200): string {
  const cells = rows.map((row) => row.map((cell) => oneLine(cell, maxCharacters)));
  const widths = (cells[0] ?? []).map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
  );
  const lineOf = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
  return cells.map((row) => lineOf(row).trimEnd()).join("\n");
}

export function toSecond(isoTime: string): string {
  return isoTime.replace(/\.\d+Z$/, "Z");
}
