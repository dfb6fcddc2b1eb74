import { stripVTControlCharacters, styleText } from "node:util";

type Style = Parameters<typeof styleText>[0];

/** Text from a model, a tool or a server, with nothing left in it that a terminal would obey. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\P{Cc}\n\t]/gu, "");
}

/** As `printable`, on one line of bounded length, so that it cannot pass for a line of ours. */
export function oneLine(text: string, maxCharacters = 200): string {
  const flat = printable(text)
    .replace(/\p{Bidi_Control}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  if (flat.length <= maxCharacters) return flat;
  return `${flat.slice(0, maxCharacters - 1).replace(/\p{Surrogate}$/u, "")}…`;
}

/** Colours text for stderr, if that is a terminal that wants colour. */
export function paint(style: Style, text: string): string {
  return styleText(style, text, { stream: process.stderr });
}

export function note(line: string): void {
  process.stderr.write(`${line}\n`);
}

export function printResult(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Loses nothing and hides nothing: the controls and invisible characters that JSON lets through are escaped too. */
export function exactJson(value: unknown): string {
  const escaped = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) =>
    found.split("").map(escaped).join(""),
  );
}

export function printJson(value: unknown): void {
  printResult(exactJson(value));
}

export function shellWord(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
