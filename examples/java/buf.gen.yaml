# For builds without Maven, which makes its own stubs. Needs protoc and gRPC's Java plugin, under Debian's name for it.
version: v2
clean: true
inputs:
  - directory: ../../protos
plugins:
  - protoc_builtin: java
    out: gen
  - local: grpc_java_plugin
    out: gen
