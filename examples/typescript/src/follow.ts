import { setTimeout as sleep } from "node:timers/promises";
import { status, type ServiceError } from "@grpc/grpc-js";
import type { Event, ResearchServiceClient, RunRequest } from "./gen/citewell/v1/research.js";

// How long the gateway may stay away before the client gives up. The run itself is not lost.
const PATIENCE_MS = 60_000;

/** Yields a run's events, each once and in order, across lost connections. `run` is a request or a run's id. */
export async function* follow(client: ResearchServiceClient, run: RunRequest | string): AsyncGenerator<Event> {
  let afterSequence = 0;
  let giveUp = Date.now() + PATIENCE_MS;
  for (;;) {
    const [before, opened] = [afterSequence, Date.now()];
    // Sending Run twice is safe, because the request id names the run that the first call made.
    const stream = typeof run === "string" ? client.watch({ runId: run, afterSequence }) : client.run(run);
    try {
      for await (const { event } of stream as AsyncIterable<{ event: Event }>) {
        run = event.runId;
        afterSequence = event.sequence;
        yield event;
      }
      return;
    } catch (thrown) {
      const error = thrown as ServiceError;
      if (afterSequence > before || Date.now() - opened > PATIENCE_MS) giveUp = Date.now() + PATIENCE_MS;
      if (error.code !== status.UNAVAILABLE || Date.now() > giveUp) throw error;
      console.error(`reconnecting after event ${afterSequence}: ${error.message}`);
    } finally {
      stream.cancel();
    }
    await sleep(1000);
  }
}
