// The protos' go_package puts the stubs in citewell/gen, so the module is named citewell.
module citewell

go 1.21

require (
	google.golang.org/grpc v1.64.1
	google.golang.org/protobuf v1.34.2
)
