import type { VNode } from "preact";
import { asObject, type Json, propertyOf } from "../data/json.ts";
import { inWords } from "../format.ts";

/** JSON for people: labelled fields and lists, with what the schema says of each field. Nothing is left out. */
export function Value({ value, schema }: { value: Json; schema?: Json }): VNode {
  if (value === null) return <span class="muted">None</span>;
  if (typeof value === "boolean") return <span>{value ? "Yes" : "No"}</span>;
  if (value === "" || (typeof value === "object" && Object.keys(value).length === 0))
    return <span class="muted">Empty</span>;
  if (typeof value !== "object") return <span class="text">{value}</span>;
  if (Array.isArray(value)) {
    return (
      <ol class="items">
        {value.map((item, position) => (
          <li key={position}>
            <Value value={item} schema={asObject(schema)?.items} />
          </li>
        ))}
      </ol>
    );
  }
  return (
    <dl class="fields">
      {Object.entries(value).map(([name, inner]) => {
        const property = propertyOf(schema, name);
        return (
          <div key={name}>
            <dt title={name}>{inWords(name)}</dt>
            <dd>
              <Value value={inner} schema={property} />
              {typeof property.description === "string" && <small>{property.description}</small>}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}
