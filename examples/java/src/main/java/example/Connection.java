package example;

import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import io.grpc.stub.MetadataUtils;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** Reaches a gateway, with the key and the authority that the environment names. */
final class Connection {
  private static final String LOOPBACK = "(localhost|127\\.0\\.0\\.1|\\[::1\\]):\\d+";

  private Connection() {}

  /** Opens HOST:PORT, grpcs://HOST:PORT (TLS) or grpc://HOST:PORT (no TLS). */
  static ManagedChannel open(String address) throws IOException {
    String key = System.getenv().getOrDefault("CITEWELL_API_KEY", "").strip();
    String caFile = System.getenv().getOrDefault("CITEWELL_SERVER_CA_FILE", "");
    // A key leaves this machine in the clear only if the address asks for that.
    boolean secure =
        address.contains("://")
            ? !address.startsWith("grpc://")
            : !caFile.isEmpty() || (!key.isEmpty() && !address.matches(LOOPBACK));

    var headers = new Metadata();
    if (!key.isEmpty()) {
      headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + key);
    }
    String target = address.replaceFirst(".*://", "");
    return Grpc.newChannelBuilder(target, secure ? trusting(caFile) : InsecureChannelCredentials.create())
        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers))
        // Pings expose a connection that died in silence.
        .keepAliveTime(30, TimeUnit.SECONDS)
        // A long report can pass gRPC's default of 4 MB.
        .maxInboundMessageSize(64 << 20)
        .build();
  }

  private static ChannelCredentials trusting(String caFile) throws IOException {
    return caFile.isEmpty()
        ? TlsChannelCredentials.create()
        : TlsChannelCredentials.newBuilder().trustManager(new File(caFile)).build();
  }
}
