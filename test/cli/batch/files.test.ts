import { readdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkOutput, writeOutput } from "../../../src/cli/batch/output.ts";
import { ownColumns } from "../../../src/cli/batch/output-format.ts";
import { remoteBatch, upload } from "../../../src/cli/batch/remote.ts";
import { rowsOf } from "../../../src/cli/batch/rows.ts";
import { openSource } from "../../../src/cli/batch/source.ts";
import { survey } from "../../../src/cli/batch/survey.ts";
import { ConnectionError } from "../../../src/client/index.ts";
import { scratchFolder } from "../../support/cli.ts";

const CLEAN = 'id,note,input\n007,,"é €, a\nb"\n8,x,c\n';

async function read(t, content, { name = "in.csv", encoding = "utf-8", ...options } = {}) {
  const path = join(await scratchFolder(t), name);
  await writeFile(path, content);
  const source = await openSource(path, encoding);
  t.onTestFinished(source.close);
  const rows = rowsOf(path, source, options);
  return { ...(await survey(rows)), read: rows, path };
}

async function write(t, file, name, output) {
  async function* results() {
    for await (const { id } of file.read()) yield { id, status: "succeeded", output, error: null, runId: "r" };
  }
  const path = join(await scratchFolder(t), name);
  await writeOutput(path, { rows: file.read, results: results(), columns: ownColumns(file.columns) });
  return readFile(path, "utf8");
}

test.for([
  ["a BOM and CRLF", `\uFEFF${CLEAN.replaceAll("\n", "\r\n")}`],
  ["CR", CLEAN.replaceAll("\n", "\r")],
  ["semicolons, empty rows and loose headers", '\n ID ;Note;Input;\n007;;"é €, a\nb";\n;;;\n8;x;c;'],
  ["tabs", 'id\tnote\tinput\n007\t\t"é €, a\nb"\n8\tx\tc\n'],
  ["UTF-16", Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), { encoding: "utf-16le" }],
  ["Windows-1252", Buffer.from(CLEAN.replace("€", "\x80"), "latin1"), { encoding: "windows-1252" }],
  ["JSON Lines", '{"input":"é €, a\\nb","id":"007"}\n\n{"id": 8, "note":"x","input":"c"}', { name: "in.jsonl" }],
])("a file saved with %s is not a new batch", async ([, content, options], t) => {
  expect((await read(t, content, options)).contentHash).toBe((await read(t, CLEAN)).contentHash);
});

test("a changed cell makes a new batch", async (t) => {
  expect((await read(t, CLEAN.replace("x", "y"))).contentHash).not.toBe((await read(t, CLEAN)).contentHash);
});

test.for([
  ["text in another encoding", Buffer.from(`input\na\né\n`, "latin1"), /Line 3: .*--encoding/],
  ["a title", `Tickets,,\n${CLEAN}`, /Line 1: .*title/s],
  ["a NUL", "input\na\0", /Line 2: .*NUL/],
  ["a repeated id", `${CLEAN}007,,d`, /Line 5: the id "007" is also on line 2/],
  ["an unknown template column", CLEAN, /Line 1: .*Did you mean "note"/, { template: "{{nots}}" }],
  ["an open quote", `${CLEAN}9,,"d\n10,,e`, /Line 5: a quote is never closed/],
  ["an unquoted comma", `${CLEAN}9,,d, e`, /Line 5: this row has 4 cells/],
  ["an empty input", `${CLEAN}9,x,`, /Line 5: the input is empty/],
  ["a row too big to send", `input\n${"é".repeat(500_000)}`, /Line 2: .*1 MB/],
  ["a line that is no object", '{"input":"a"}\n[1]', /Line 2: .*JSON object/, { name: "in.jsonl" }],
])("%s is refused with its line", async ([, content, message, options], t) => {
  await expect(read(t, content, options)).rejects.toThrow(message);
});

test("JSON numbers are not rounded, and clashing columns are not lost", async (t) => {
  const line = '{"id":9007199254740993,"input":"a","status":[{"n":9007199254740995}, "}, "],"input_status":1}';
  expect(await write(t, await read(t, line, { name: "in.jsonl" }), "out.jsonl", "b")).toBe(
    '{"id":"9007199254740993","status":"succeeded","output":"b","error":null,"runId":"r","input":"a","input_input_status":[{"n":9007199254740995},"}, "],"input_status":1}\n',
  );
});

test("no cell or header becomes a formula", async (t) => {
  expect(await write(t, await read(t, "input,=x,n\n@a,b;=1,-5"), "out.csv", "-1+2")).toBe(
    `\uFEFFid,status,output,error,runId,input,'=x,n\n1,succeeded,'-1+2,,r,'@a,"b;=1",-5\n`,
  );
});

test("an edit to the file in mid-batch does not reach the output", async (t) => {
  const file = await read(t, "input\nold");
  await writeFile(file.path, "input\nnew");
  expect(JSON.parse(await write(t, file, "out.jsonl", "b")).input).toBe("old");
});

test("an output that would be lost, or destroy the input, is refused", async (t) => {
  const { path } = await read(t, CLEAN);
  const folder = await scratchFolder(t);
  await symlink(path, join(folder, "link.csv"));
  await expect(checkOutput(join(folder, "link.csv"), path)).rejects.toThrow("is the input file");
  await expect(checkOutput(join(folder, "no", "out.csv"), path)).rejects.toThrow("folder does not exist");
  await expect(checkOutput(join(folder, "out.xlsx"), path)).rejects.toThrow("must end in");
  await checkOutput(join(folder, "out.csv"), path);
  expect(await readdir(folder)).toEqual(["link.csv"]);
});

test("an upload goes on where it stopped, through an outage, in pages that fit", async (t) => {
  const file = await read(t, `input\n${"a\n".repeat(1_001)}${`${"é".repeat(300_000)}\n`.repeat(2)}`);
  const pages = [];
  async function addRows(_id, { offset, rows }) {
    if (pages.push(`${offset}+${rows.length}`) === 1) throw new ConnectionError("Away.");
  }
  const remote = remoteBatch({ batches: { addRows } }, "b", new AbortController().signal, () => {});
  await upload(remote, file.read, { rows: 1_000 }, () => {});
  expect(pages).toEqual(["1000+2", "1000+2", "1002+1"]);
});
