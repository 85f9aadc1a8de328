package example;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.citewell.v1.CancelRequest;
import com.citewell.v1.Event;
import com.citewell.v1.Outcome;
import com.citewell.v1.ResearchServiceGrpc;
import com.citewell.v1.ResearchServiceGrpc.ResearchServiceBlockingStub;
import com.citewell.v1.RunRequest;
import com.citewell.v1.RunState;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;

/** A client of the Citewell gateway. The report goes to stdout, progress to stderr. */
public final class Main {
  private static final int CALL_TIMEOUT_S = 30;

  private Main() {}

  public static void main(String[] args) throws InterruptedException {
    System.setOut(new PrintStream(System.out, true, UTF_8));
    System.setErr(new PrintStream(System.err, true, UTF_8));
    var options = new HashMap<>(Map.of("--server", "127.0.0.1:50051", "--kb", ""));
    int next = 0;
    for (; next + 1 < args.length && options.containsKey(args[next]); next += 2) {
      options.put(args[next], args[next + 1]);
    }
    if (args.length != next + 2 || !args[next].matches("run|watch|cancel")) {
      System.err.println("usage: [--server ADDRESS] [--kb NAME] run QUESTION | watch RUN_ID | cancel RUN_ID");
      System.exit(2);
    }
    try {
      execute(options, args[next], args[next + 1]);
    } catch (IOException | IllegalStateException | StatusRuntimeException error) {
      System.err.println(describe(error));
      System.exit(1);
    }
  }

  private static void execute(Map<String, String> options, String command, String argument)
      throws IOException, InterruptedException {
    ManagedChannel channel = Connection.open(options.get("--server"));
    var stub = ResearchServiceGrpc.newBlockingStub(channel);
    try {
      switch (command) {
        case "run" -> show(stub, new Follower(stub, request(argument, options.get("--kb"))));
        case "watch" -> show(stub, new Follower(stub, argument));
        default -> cancel(stub, argument);
      }
    } finally {
      channel.shutdownNow();
    }
  }

  private static RunRequest request(String question, String knowledgeBase) {
    var request = RunRequest.newBuilder().setQuestion(question).setRequestId(UUID.randomUUID().toString());
    if (!knowledgeBase.isEmpty()) {
      request.getScopeBuilder().addKnowledgeBases(knowledgeBase);
    }
    return request.build();
  }

  /** Prints a run as it happens, then checks its citations. */
  private static void show(ResearchServiceBlockingStub stub, Follower follower) throws InterruptedException {
    Event last = follower.follow(Main::print);
    // The stream ends with OK even if the run failed; the outcome tells.
    Outcome outcome = last.getFinished();
    if (outcome.getState() != RunState.RUN_STATE_SUCCEEDED) {
      throw new IllegalStateException(outcome.getState() + " " + outcome.getError().getMessage());
    }
    Citations.check(stub.withDeadlineAfter(CALL_TIMEOUT_S, SECONDS), last.getRunId());
  }

  private static void print(Event event) {
    switch (event.getKind()) {
      case EVENT_KIND_STARTED -> System.err.println("run " + event.getRunId());
      case EVENT_KIND_ANSWER -> System.out.print(event.getText());
      default -> System.err.println("#" + event.getSequence() + " " + event.getText());
    }
  }

  /** Safe to repeat: a run that has ended stays as it is. */
  private static void cancel(ResearchServiceBlockingStub stub, String runId) {
    var request = CancelRequest.newBuilder().setRunId(runId).build();
    System.out.println(stub.withDeadlineAfter(CALL_TIMEOUT_S, SECONDS).cancel(request).getRun().getState());
  }

  /** gRPC says only "io exception" of a refused connection or a bad certificate; the first cause says which. */
  static String describe(Exception error) {
    Throwable cause = error;
    while (cause.getCause() != null) {
      cause = cause.getCause();
    }
    String summary = String.valueOf(error.getMessage()).split("\n")[0];
    return cause == error || cause.getMessage() == null ? summary : summary + ": " + cause.getMessage();
  }
}
