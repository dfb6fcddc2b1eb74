import { ToolError } from "doggedly";

/** Parses the expression itself: a model's text must never reach `eval`. */
export function evaluate(expression: string): number {
  const tokens: string[] = expression.match(/\d*\.?\d+|\S/g) ?? [];
  const value = sum(tokens);
  if (tokens.length > 0) throw unexpected(tokens[0], "an operator");
  // Hides binary rounding, so that 0.1 + 0.2 is 0.3.
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}

function sum(tokens: string[]): number {
  let value = product(tokens);
  while (tokens[0] === "+" || tokens[0] === "-") value += tokens.shift() === "+" ? product(tokens) : -product(tokens);
  return value;
}

function product(tokens: string[]): number {
  let value = operand(tokens);
  while (tokens[0] === "*" || tokens[0] === "/") {
    value = tokens.shift() === "*" ? value * operand(tokens) : value / operand(tokens);
    if (!Number.isFinite(value)) throw new ToolError("division_by_zero", "The expression divides by zero.");
  }
  return value;
}

function operand(tokens: string[]): number {
  const token = tokens.shift();
  if (token === "-") return -operand(tokens);
  if (token !== undefined && /\d/.test(token)) return Number(token);
  if (token !== "(") throw unexpected(token, "a number");
  const value = sum(tokens);
  const closing = tokens.shift();
  if (closing !== ")") throw unexpected(closing, '")"');
  return value;
}

function unexpected(token: string | undefined, expected: string): ToolError {
  return new ToolError("invalid_expression", `Expected ${expected}, but found ${token ? `"${token}"` : "the end"}.`);
}
