"""Runs in gpt-researcher's own environment. Each line on stdin names questions to research at once."""

import asyncio
import json
import os
import sys
import time

refused: list[str] = []


def keep_to_loopback(event: str, arguments: tuple) -> None:
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        refused.append(str(host))
        raise PermissionError(f"The benchmark reaches only its own servers, not {host}.")


class Listener:
    """Takes the place of the web socket through which it streams to its own page."""

    first_text: float | None = None

    async def send_json(self, message: dict) -> None:
        if message.get("type") == "report" and self.first_text is None:
            self.first_text = time.monotonic()


async def research(question: str, deep: bool) -> dict:
    from gpt_researcher import GPTResearcher

    listener, start = Listener(), time.monotonic()
    researcher = GPTResearcher(question, report_type="deep" if deep else "research_report", websocket=listener)
    await researcher.conduct_research()
    report = await researcher.write_report()
    end = time.monotonic()
    return {"start": start, "first_text": listener.first_text or end, "end": end, "prose": report, "problems": refused}


async def main() -> None:
    # What it prints must not land among the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    while line := await asyncio.to_thread(sys.stdin.readline):
        asked = json.loads(line)
        runs = await asyncio.gather(*(research(question, asked["deep"]) for question in asked["questions"]))
        print(json.dumps(runs), file=replies, flush=True)


if __name__ == "__main__":
    sys.addaudithook(keep_to_loopback)
    asyncio.run(main())
