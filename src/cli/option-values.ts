import { InvalidArgumentError } from "commander";

export function parseCount(text: string, most = Number.MAX_SAFE_INTEGER): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(
    `Give a whole number from 1${most < Number.MAX_SAFE_INTEGER ? ` to ${most}` : ""}, in digits alone.`,
  );
}

export function parseEncoding(label: string): string {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    throw new InvalidArgumentError("Give an encoding such as utf-8, windows-1252, utf-16le or shift_jis.");
  }
}

export function parseDelimiter(text: string): string {
  if (text === "tab" || text === "\\t") return "\t";
  if (/^[^"\r\n]$/u.test(text)) return text;
  throw new InvalidArgumentError('Give one character, or "tab".');
}
