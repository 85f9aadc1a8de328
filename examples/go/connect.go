package main

import (
	"context"
	"crypto/tls"
	"os"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
)

var loopback = regexp.MustCompile(`^(localhost|127\.0\.0\.1|\[::1\]):\d+$`)

// connect opens HOST:PORT, grpcs://HOST:PORT (TLS) or grpc://HOST:PORT (no TLS).
func connect(address string) (*grpc.ClientConn, error) {
	key, caFile := strings.TrimSpace(os.Getenv("CITEWELL_API_KEY")), os.Getenv("CITEWELL_SERVER_CA_FILE")
	// A key leaves this machine in the clear only if the address asks for that.
	target, secure := address, caFile != "" || (key != "" && !loopback.MatchString(address))
	if scheme, rest, found := strings.Cut(address, "://"); found {
		target, secure = rest, scheme != "grpc"
	}

	// From grpc-go 1.63 on, prefer grpc.NewClient and insecure.NewCredentials. These also build with Debian's release.
	transport := grpc.WithInsecure()
	if secure {
		trust, err := trusting(caFile)
		if err != nil {
			return nil, err
		}
		transport = grpc.WithTransportCredentials(trust)
	}
	return grpc.Dial(target, transport,
		grpc.WithPerRPCCredentials(bearer(key)),
		// Pings expose a connection that died in silence.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 30 * time.Second}),
		// A long report can pass gRPC's default of 4 MB.
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(64<<20)),
	)
}

func trusting(caFile string) (credentials.TransportCredentials, error) {
	if caFile == "" {
		return credentials.NewTLS(&tls.Config{}), nil
	}
	return credentials.NewClientTLSFromFile(caFile, "")
}

// A bearer sends an API key or a token, if there is one, with every call.
type bearer string

func (key bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if key == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + string(key)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
