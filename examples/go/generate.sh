#!/bin/sh
# Writes the Go stubs to ./gen. Needs protoc, protoc-gen-go and protoc-gen-go-grpc.
set -eu
protos=${PROTOS:-../../protos}
${PROTOC:-protoc} -I "$protos" \
  --go_out=. --go_opt=module=citewell \
  --go-grpc_out=. --go-grpc_opt=module=citewell \
  "$protos"/citewell/v1/*.proto
