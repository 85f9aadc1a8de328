import { reply } from "./connect.js";
import type { GetRunResponse, GetSourceResponse, ResearchServiceClient } from "./gen/citewell/v1/research.js";

/** Makes sure that each quote of a report stands in its source, where it says it does. */
export async function checkCitations(client: ResearchServiceClient, runId: string): Promise<void> {
  const { run } = await reply<GetRunResponse>((done) => client.getRun({ runId }, done));
  const citations = run?.report?.citations ?? [];
  const snapshots = new Map<string, string[]>();
  for (const { id, sourceId, start, end, quote } of citations) {
    const text = snapshots.get(sourceId) ?? (await snapshot(client, sourceId));
    snapshots.set(sourceId, text);
    if (text.slice(start, end).join("") !== quote) throw new Error(`citation ${id} is not in its source: ${quote}`);
  }
  console.error(`checked ${citations.length} citations`);
}

/** A source's stored text, as code points. A string's own indices count UTF-16 units, of which an emoji has two. */
async function snapshot(client: ResearchServiceClient, sourceId: string): Promise<string[]> {
  let text: string[] = [];
  for (;;) {
    const request = { sourceId, start: text.length, maxLength: 0 };
    const part = await reply<GetSourceResponse>((done) => client.getSource(request, done));
    text = text.concat(Array.from(part.text));
    if (text.length >= part.totalLength || !part.text) return text;
  }
}
