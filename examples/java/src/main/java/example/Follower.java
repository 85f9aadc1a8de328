package example;

import com.citewell.v1.Event;
import com.citewell.v1.ResearchServiceGrpc.ResearchServiceBlockingStub;
import com.citewell.v1.RunRequest;
import com.citewell.v1.WatchRequest;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.function.Consumer;

/** Reads one run's events, each once and in order, across lost connections. */
final class Follower {
  // How long the gateway may stay away before the client gives up. The run itself is not lost.
  private static final Duration PATIENCE = Duration.ofMinutes(1);

  private final ResearchServiceBlockingStub stub;
  private RunRequest request;
  private String runId;
  private Event last = Event.getDefaultInstance();

  /** Starts a run. */
  Follower(ResearchServiceBlockingStub stub, RunRequest request) {
    this.stub = stub;
    this.request = request;
  }

  /** Watches a run from its first event. */
  Follower(ResearchServiceBlockingStub stub, String runId) {
    this.stub = stub;
    this.runId = runId;
  }

  /** Hands every event to the handler, and returns the last, which tells how the run ended. */
  Event follow(Consumer<Event> handler) throws InterruptedException {
    Instant giveUp = Instant.now().plus(PATIENCE);
    while (true) {
      long before = last.getSequence();
      Instant opened = Instant.now();
      try {
        readStream(handler);
        return last;
      } catch (StatusRuntimeException error) {
        Instant now = Instant.now();
        if (last.getSequence() > before || now.isAfter(opened.plus(PATIENCE))) {
          giveUp = now.plus(PATIENCE);
        }
        if (error.getStatus().getCode() != Status.Code.UNAVAILABLE || now.isAfter(giveUp)) {
          throw error;
        }
        System.err.printf("reconnecting after event %d: %s%n", last.getSequence(), Main.describe(error));
        Thread.sleep(1000);
      }
    }
  }

  private void readStream(Consumer<Event> handler) {
    Consumer<Event> receive =
        event -> {
          runId = event.getRunId();
          last = event;
          handler.accept(event);
        };
    if (runId == null) {
      // Sending Run twice is safe, because the request id names the run that the first call made.
      stub.run(request).forEachRemaining(response -> receive.accept(response.getEvent()));
    } else {
      var rest = WatchRequest.newBuilder().setRunId(runId).setAfterSequence(last.getSequence()).build();
      stub.watch(rest).forEachRemaining(response -> receive.accept(response.getEvent()));
    }
  }
}
