import { readFileSync } from "node:fs";
import { credentials, InterceptingCall, type Interceptor, type ServiceError } from "@grpc/grpc-js";
import { ResearchServiceClient } from "./gen/citewell/v1/research.js";

const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\]):\d+$/;
const CALL_TIMEOUT_MS = 30_000;

/** Opens HOST:PORT, grpcs://HOST:PORT (TLS) or grpc://HOST:PORT (no TLS). */
export function connect(address: string): ResearchServiceClient {
  const key = process.env.CITEWELL_API_KEY?.trim();
  const caFile = process.env.CITEWELL_SERVER_CA_FILE;
  const [scheme, target] = address.includes("://") ? address.split("://") : ["", address];
  // A key leaves this machine in the clear only if the address asks for that.
  const secure = scheme ? scheme !== "grpc" : caFile || (key && !LOOPBACK.test(target));
  const transport = secure ? credentials.createSsl(caFile ? readFileSync(caFile) : null) : credentials.createInsecure();

  // Sends the key with every call, and gives a deadline to those that do not stream.
  const prepare: Interceptor = (options, next) => {
    const deadline = options.method_definition.responseStream ? Infinity : Date.now() + CALL_TIMEOUT_MS;
    return new InterceptingCall(next({ deadline, ...options }), {
      start(metadata, listener, send) {
        if (key) metadata.set("authorization", `Bearer ${key}`);
        send(metadata, listener);
      },
    });
  };
  return new ResearchServiceClient(target, transport, {
    interceptors: [prepare],
    // Pings expose a connection that died in silence.
    "grpc.keepalive_time_ms": 30_000,
    // A long report can pass gRPC's default of 4 MB.
    "grpc.max_receive_message_length": 64 << 20,
  });
}

/** Makes a promise of a call that takes a callback. */
export function reply<T>(call: (done: (error: ServiceError | null, response: T) => void) => void): Promise<T> {
  return new Promise((resolve, reject) => call((error, response) => (error ? reject(error) : resolve(response))));
}
