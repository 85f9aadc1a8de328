"""Researches a question in a folder, shows the progress, and prints each sentence with its quotes.

    python examples/python/follow.py "How do sea otters keep warm?" notes

It uses the gateway at CITEWELL_SERVER if that is set, and otherwise needs no server.
"""

import sys

import citewell
from citewell import v1 as pb


def main(question: str, folder: str) -> None:
    with citewell.Client() as client:
        run_id = client.start(question, docs=folder)
        try:
            # If the gateway restarts, this loop goes on from the last event that it had.
            for event in client.watch(run_id):
                if event.kind != pb.EVENT_KIND_ANSWER:
                    print(event.text, file=sys.stderr)
        except KeyboardInterrupt:
            client.cancel(run_id)
        report = client.wait(run_id)
    for sentence in report.sentences:
        print(sentence.text)
        for quote in report.quotes(sentence):
            print(f'    "{quote.text}" ({quote.source.uri})')


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(*sys.argv[1:])
    except citewell.errors.CitewellError as error:
        sys.exit(error.message)
