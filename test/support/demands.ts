export function checkFields(value, allowed, where) {
  const extra = Object.keys(value).find((field) => !allowed.split(" ").includes(field));
  demand(extra === undefined, `${where}.${extra}: unknown field`);
}

export function demand(holds, problem) {
  if (!holds) throw new Refusal(problem);
}

class Refusal extends Error {}

/** The first demand that a check fails, if any. */
export function refusalOf(check): string | undefined {
  try {
    check();
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
}
