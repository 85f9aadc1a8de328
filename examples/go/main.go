// A client of the Citewell gateway. The report goes to stdout, progress to stderr.
//
//	go run . [--server ADDRESS] [--kb NAME] run QUESTION
//	go run . [--server ADDRESS] watch RUN_ID
//	go run . [--server ADDRESS] cancel RUN_ID
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	pb "citewell/gen/citewell/v1"
)

const callTimeout = 30 * time.Second

func main() {
	log.SetFlags(0)
	server := flag.String("server", "127.0.0.1:50051", "the gateway's address")
	knowledgeBase := flag.String("kb", "", "a knowledge base to search instead of the web")
	flag.Parse()
	if flag.NArg() != 2 {
		usage()
	}

	conn, err := connect(*server)
	if err != nil {
		log.Fatal(err)
	}
	defer conn.Close()
	client, ctx := pb.NewResearchServiceClient(conn), context.Background()

	switch flag.Arg(0) {
	case "run":
		request := &pb.RunRequest{Question: flag.Arg(1), RequestId: newRequestID()}
		if *knowledgeBase != "" {
			request.Scope = &pb.Scope{KnowledgeBases: []string{*knowledgeBase}}
		}
		err = show(ctx, &follower{client: client, request: request})
	case "watch":
		err = show(ctx, &follower{client: client, runID: flag.Arg(1)})
	case "cancel":
		err = cancelRun(ctx, client, flag.Arg(1))
	default:
		usage()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func usage() {
	log.Print("usage: [--server ADDRESS] [--kb NAME] run QUESTION | watch RUN_ID | cancel RUN_ID")
	os.Exit(2)
}

// show prints a run as it happens, then checks its citations.
func show(ctx context.Context, run *follower) error {
	outcome, err := run.follow(ctx, printEvent)
	if err != nil {
		return err
	}
	// The stream ends with OK even if the run failed; the outcome tells.
	if outcome.State != pb.RunState_RUN_STATE_SUCCEEDED {
		return fmt.Errorf("%s %s", outcome.State, outcome.GetError().GetMessage())
	}
	return checkCitations(ctx, run.client, run.runID)
}

func printEvent(event *pb.Event) {
	switch event.Kind {
	case pb.EventKind_EVENT_KIND_STARTED:
		log.Printf("run %s", event.RunId)
	case pb.EventKind_EVENT_KIND_ANSWER:
		fmt.Print(event.Text)
	default:
		log.Printf("#%d %s", event.Sequence, event.Text)
	}
}

// cancelRun is safe to repeat: a run that has ended stays as it is.
func cancelRun(ctx context.Context, client pb.ResearchServiceClient, runID string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := client.Cancel(ctx, &pb.CancelRequest{RunId: runID})
	if err != nil {
		return err
	}
	fmt.Println(reply.Run.State)
	return nil
}
