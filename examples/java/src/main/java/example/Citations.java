package example;

import com.citewell.v1.Citation;
import com.citewell.v1.GetRunRequest;
import com.citewell.v1.GetSourceRequest;
import com.citewell.v1.ResearchServiceGrpc.ResearchServiceBlockingStub;
import java.util.HashMap;
import java.util.stream.IntStream;

/** Makes sure that each quote of a report stands in its source, where it says it does. */
final class Citations {
  private Citations() {}

  static void check(ResearchServiceBlockingStub stub, String runId) {
    var report = stub.getRun(GetRunRequest.newBuilder().setRunId(runId).build()).getRun().getReport();
    var snapshots = new HashMap<String, int[]>();
    for (Citation citation : report.getCitationsList()) {
      int[] text = snapshots.computeIfAbsent(citation.getSourceId(), id -> snapshot(stub, id));
      int start = citation.getStart();
      int end = citation.getEnd();
      if (end > text.length || !new String(text, start, end - start).equals(citation.getQuote())) {
        throw new IllegalStateException(
            "citation " + citation.getId() + " is not in its source: " + citation.getQuote());
      }
    }
    System.err.printf("checked %d citations%n", report.getCitationsCount());
  }

  /** A source's stored text, as code points. A String's indices count UTF-16 units, of which an emoji has two. */
  private static int[] snapshot(ResearchServiceBlockingStub stub, String sourceId) {
    int[] text = {};
    while (true) {
      var part = stub.getSource(GetSourceRequest.newBuilder().setSourceId(sourceId).setStart(text.length).build());
      text = IntStream.concat(IntStream.of(text), part.getText().codePoints()).toArray();
      if (text.length >= part.getTotalLength() || part.getText().isEmpty()) {
        return text;
      }
    }
  }
}
