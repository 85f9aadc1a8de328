// The stubs go to ./gen, and so are imported as citewell/gen/citewell/v1.
module citewell

go 1.21

require (
	google.golang.org/grpc v1.64.1
	google.golang.org/protobuf v1.34.2
)
