import type { VNode } from "preact";
import { asText } from "../data/json.ts";
import { inWords } from "../format.ts";
import type { Field } from "./fields.ts";

export function FieldInput({ field, text, onText }: { field: Field; text: string; onText(text: string): void }): VNode {
  const { name, kind, choices, initial, isRequired, description } = field;
  const shared = {
    value: text,
    onInput: (event: { currentTarget: { value: string } }) => onText(event.currentTarget.value),
  };
  const isLong = kind === "json" || initial.includes("\n") || initial.length > 60;
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: each branch is a control
    <label>
      {inWords(name)}
      {kind === "choice" ? (
        <select {...shared}>
          {!isRequired && <option value="">Not set</option>}
          {choices.map((choice) => (
            <option key={choice} value={JSON.stringify(choice, null, 2)}>
              {asText(choice)}
            </option>
          ))}
        </select>
      ) : isLong ? (
        <textarea {...shared} rows={4} class={kind === "json" ? "mono" : undefined} />
      ) : (
        <input {...shared} />
      )}
      {description && <small>{description}</small>}
    </label>
  );
}
