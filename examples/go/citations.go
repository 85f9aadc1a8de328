package main

import (
	"context"
	"fmt"
	"log"

	pb "citewell/gen/citewell/v1"
)

// checkCitations makes sure that each quote of a report stands in its source, where it says it does.
func checkCitations(ctx context.Context, client pb.ResearchServiceClient, runID string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	reply, err := client.GetRun(ctx, &pb.GetRunRequest{RunId: runID})
	if err != nil {
		return err
	}
	citations, snapshots := reply.Run.Report.Citations, map[string][]rune{}
	for _, citation := range citations {
		text, known := snapshots[citation.SourceId]
		if !known {
			if text, err = snapshot(ctx, client, citation.SourceId); err != nil {
				return err
			}
			snapshots[citation.SourceId] = text
		}
		if int(citation.End) > len(text) || string(text[citation.Start:citation.End]) != citation.Quote {
			return fmt.Errorf("citation %s is not in its source: %q", citation.Id, citation.Quote)
		}
	}
	log.Printf("checked %d citations", len(citations))
	return nil
}

// snapshot returns a source's stored text. Offsets count code points, so slice runes, never the string's bytes.
func snapshot(ctx context.Context, client pb.ResearchServiceClient, sourceID string) ([]rune, error) {
	var text []rune
	for {
		part, err := client.GetSource(ctx, &pb.GetSourceRequest{SourceId: sourceID, Start: int32(len(text))})
		if err != nil {
			return nil, err
		}
		text = append(text, []rune(part.Text)...)
		if len(text) >= int(part.TotalLength) || part.Text == "" {
			return text, nil
		}
	}
}
