package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log"
	"time"

	pb "citewell/gen/citewell/v1"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// How long the gateway may stay away before the client gives up. The run itself is not lost.
const patience = time.Minute

// A follower reads one run's events, each once and in order, across lost connections.
type follower struct {
	client   pb.ResearchServiceClient
	request  *pb.RunRequest // starts the run, if there is no runID yet
	runID    string
	sequence int64 // of the last event handled
}

// follow hands every event to handle and returns how the run ended.
func (f *follower) follow(ctx context.Context, handle func(*pb.Event)) (*pb.Outcome, error) {
	giveUp := time.Now().Add(patience)
	for {
		before, opened := f.sequence, time.Now()
		outcome, err := f.readStream(ctx, handle)
		if f.sequence > before || time.Since(opened) > patience {
			giveUp = time.Now().Add(patience)
		}
		if status.Code(err) != codes.Unavailable || time.Now().After(giveUp) {
			return outcome, err
		}
		log.Printf("reconnecting after event %d: %v", f.sequence, err)
		time.Sleep(time.Second)
	}
}

func (f *follower) readStream(ctx context.Context, handle func(*pb.Event)) (*pb.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	next, err := f.open(ctx)
	if err != nil {
		return nil, err
	}
	for {
		event, err := next()
		if err != nil {
			return nil, err
		}
		f.runID, f.sequence = event.RunId, event.Sequence
		handle(event)
		if event.Kind == pb.EventKind_EVENT_KIND_FINISHED {
			return event.GetFinished(), nil
		}
	}
}

// open calls Run until the run's id is known, and Watch from then on.
// Sending Run twice is safe, because the request id names the run that the first call made.
func (f *follower) open(ctx context.Context) (next func() (*pb.Event, error), err error) {
	if f.runID == "" {
		stream, err := f.client.Run(ctx, f.request)
		return func() (*pb.Event, error) {
			response, err := stream.Recv()
			return response.GetEvent(), err
		}, err
	}
	stream, err := f.client.Watch(ctx, &pb.WatchRequest{RunId: f.runID, AfterSequence: f.sequence})
	return func() (*pb.Event, error) {
		response, err := stream.Recv()
		return response.GetEvent(), err
	}, err
}

func newRequestID() string {
	id := make([]byte, 16)
	if _, err := rand.Read(id); err != nil {
		log.Fatal(err)
	}
	return hex.EncodeToString(id)
}
