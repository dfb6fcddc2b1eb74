import type { Tool } from "../app/types.ts";
import type { Flaw } from "./finding.ts";
import { wordSet, wordsOf, wordsOfName } from "./words.ts";

// Siblings share most of their words, and one word tells them apart. So overlap alone proves nothing: tools are alike
// when no word sets one against the other.

const MIN_OVERLAP = 0.8;
const PADDING = wordSet("a an the up info information data detail details tool");
const SYNONYMS = new Map(
  ["get fetch retrieve lookup look load", "search find query", "delete remove", "update edit modify change"].flatMap(
    (group) => group.split(" ").map((word): [string, string] => [word, group]),
  ),
);

interface Profile {
  tool: Tool;
  name: string[];
  description: string[];
}

export function likenessFlaws(tools: readonly Tool[]): Flaw[] {
  const profiles = tools.map((tool) => ({
    tool,
    name: meaningOf(wordsOfName(tool.name.replace(/[_-]?v\d+$/i, ""))),
    description: meaningOf(wordsOf(tool.description)).map(singular),
  }));
  return profiles.flatMap((profile, position): Flaw[] => {
    const twin = profiles.slice(0, position).find((earlier) => areAlike(earlier, profile));
    if (!twin) return [];
    return [
      {
        code: "alike_tools",
        tool: profile.tool.name,
        message: `Its name or description means the same as that of ${twin.tool.name}.`,
        fix: "Merge them, or have a description name the other tool and say when to call that one instead.",
      },
    ];
  });
}

function meaningOf(words: string[]): string[] {
  return words
    .filter((word) => !PADDING.has(word))
    .map((word) => SYNONYMS.get(word) ?? SYNONYMS.get(singular(word)) ?? SYNONYMS.get(word.replace(/es$/, "")) ?? word);
}

function singular(word: string): string {
  return word.replace(/s$/, "");
}

function areAlike(a: Profile, b: Profile): boolean {
  if (a.description.join() === b.description.join()) return true;
  if (mentions(a.tool, b.tool) || mentions(b.tool, a.tool)) return false;
  return (a.name.length > 0 && a.name.join() === b.name.join()) || onlyPads(a, b) || onlyPads(b, a);
}

function mentions({ description }: Tool, { name }: Tool): boolean {
  return description.split(/[^\w-]+/).includes(name);
}

/** Whether `longer` is `shorter` with a few more words, of which its name repeats none. */
function onlyPads(longer: Profile, shorter: Profile): boolean {
  if (longer.tool.effect !== shorter.tool.effect) return false;
  if (shorter.description.length < MIN_OVERLAP * longer.description.length) return false;
  let matched = 0;
  const added: string[] = [];
  for (const word of longer.description) {
    if (word === shorter.description[matched]) matched++;
    else added.push(word);
  }
  const ownName = longer.name.filter((word) => !shorter.name.includes(word)).map(singular);
  return matched === shorter.description.length && !added.some((word) => ownName.includes(word));
}
