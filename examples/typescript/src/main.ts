// A client of the Citewell gateway. The report goes to stdout, progress to stderr.

import { randomUUID } from "node:crypto";
import { parseArgs } from "node:util";
import { checkCitations } from "./citations.js";
import { connect, reply } from "./connect.js";
import { follow } from "./follow.js";
import {
  type CancelResponse,
  EventKind,
  type ResearchServiceClient,
  RunRequest,
  RunState,
} from "./gen/citewell/v1/research.js";

const USAGE = "usage: [--server ADDRESS] [--kb NAME] run QUESTION | watch RUN_ID | cancel RUN_ID";

/** Prints a run as it happens, then checks its citations. */
async function show(client: ResearchServiceClient, run: RunRequest | string): Promise<void> {
  for await (const event of follow(client, run)) {
    if (event.kind === EventKind.EVENT_KIND_STARTED) console.error(`run ${event.runId}`);
    else if (event.kind === EventKind.EVENT_KIND_ANSWER) process.stdout.write(event.text);
    else console.error(`#${event.sequence} ${event.text}`);

    if (event.finished) {
      // The stream ends with OK even if the run failed; the outcome tells.
      const { state, error } = event.finished;
      if (state !== RunState.RUN_STATE_SUCCEEDED) throw new Error(`${RunState[state]} ${error?.message ?? ""}`);
      return checkCitations(client, event.runId);
    }
  }
  throw new Error("the stream ended before the run did");
}

/** Safe to repeat: a run that has ended stays as it is. */
async function cancel(client: ResearchServiceClient, runId: string): Promise<void> {
  const { run } = await reply<CancelResponse>((done) => client.cancel({ runId }, done));
  console.log(RunState[run!.state]);
}

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    options: { server: { type: "string", default: "127.0.0.1:50051" }, kb: { type: "string" } },
    allowPositionals: true,
  });
  const [command, argument] = positionals;
  if (positionals.length !== 2 || !["run", "watch", "cancel"].includes(command)) {
    console.error(USAGE);
    process.exit(2);
  }
  const client = connect(values.server);
  try {
    if (command === "run") {
      const scope = values.kb ? { knowledgeBases: [values.kb] } : undefined;
      await show(client, RunRequest.create({ question: argument, requestId: randomUUID(), scope }));
    } else if (command === "watch") {
      await show(client, argument);
    } else {
      await cancel(client, argument);
    }
  } finally {
    client.close();
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
