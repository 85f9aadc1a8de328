"""Shows a run as it goes: progress on stderr, the report on stdout."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from citewell import v1 as pb
from citewell._cli import terminal
from citewell._cli.wrapping import ReportWriter
from citewell._server.controls import printable
from citewell.errors import one_line

CONNECTION_LOST = "Lost the connection to the gateway; reconnecting."
CONNECTION_BACK = "The gateway is back."
_STYLES = {pb.EVENT_KIND_WARNING: "yellow", pb.EVENT_KIND_ROUND: "cyan", pb.EVENT_KIND_FINISHED: "green"}
_UPLOAD_LINES, _FILES_PER_LINE = 10, 100
_LONGEST_STATUS = 120
_SEARCH_FAILED = "SEARCH_FAILED"


class _PlainLines:
    def status(self, text: str) -> None:
        terminal.tell(text)

    def line(self, text: str, style: str) -> None:
        terminal.tell(text)

    def clear_status(self) -> None:
        """Nothing to take back: a status was a line."""

    def restore_status(self) -> None:
        """Nothing was taken back."""


class _LiveLines(_PlainLines):
    """Lines that stay, above a spinner with the present stage and the time spent."""

    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console

        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._spinner = progress.Progress(
            progress.SpinnerColumn("line" if self._console.options.ascii_only else "dots"),
            progress.TextColumn("{task.description}", markup=False),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=True,  # So that `terminal.tell` prints above the spinner.
        )
        self._task = self._spinner.add_task("Starting", total=None)
        self._spinner.start()

    def status(self, text: str) -> None:
        self._spinner.update(self._task, description=printable(text))

    def line(self, text: str, style: str) -> None:
        self._console.print(printable(text), style=style)

    def clear_status(self) -> None:
        self._spinner.live.stop()

    def restore_status(self) -> None:
        self._spinner.live.start()


class Display:
    def __init__(self, *, quiet: bool, stream_report: bool) -> None:
        self._quiet, self._stream_report = quiet, stream_report
        self._live = not quiet and sys.stderr is not None and sys.stderr.isatty()
        self._lines = _LiveLines() if self._live else _PlainLines()
        # Both streams may share a screen, so lines wait while the report is being printed.
        self._held: list[tuple[str, str]] | None = None
        self._upload_share = 0
        self._report = ReportWriter()
        # These warnings wait until the run has got past them: if it fails, its error says the same.
        self._failed_searches: list[str] = []
        # The heading of each section that has been begun, by its id.
        self._headings: dict[str, str] = {}
        # A table searches for every row, which is too much to list.
        self._is_table = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._lines.clear_status()
        self._report.end_line()
        self._release_failed_searches()
        if self._held and self._live:
            self._lines.line("", "")
        for text, style in self._held or ():
            self._lines.line(text, style)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """Leaves the terminal to a dialogue."""
        self._lines.clear_status()
        yield
        self._lines.restore_status()

    def show_upload(self, name: str, done: int, total: int) -> None:
        share = done * min(_UPLOAD_LINES, 1 + total // _FILES_PER_LINE) // max(total, 1)
        if total and (self._live or share != self._upload_share):
            self._status(f"Indexing {name}: {done:,} of {total:,} files")
        self._upload_share = share

    def show_event(self, event: pb.Event) -> None:
        if event.kind in (pb.EVENT_KIND_SECTION, pb.EVENT_KIND_FINISHED):
            self._release_failed_searches(event.finished.error.reason)
        is_row = event.kind == pb.EVENT_KIND_ROW
        self._is_table |= is_row or any(part.id.startswith(("column", "rows")) for part in event.plan.sub_questions)
        match event.kind:
            case pb.EVENT_KIND_SEARCH | pb.EVENT_KIND_ROUND if self._is_table:
                if self._live:
                    self._status(event.text)
            case pb.EVENT_KIND_ANSWER:
                self._write_report(event.text)
            case pb.EVENT_KIND_PROGRESS:
                self._status(event.text)
            case pb.EVENT_KIND_SECTION:
                self._show_sentence(event)
            case pb.EVENT_KIND_THINK if not self._quiet and (
                heading := self._headings.get(event.thought.written_section_id)
            ):
                self._line(f'Wrote "{heading}"', "dim")
            case pb.EVENT_KIND_WARNING if event.warning.reason == _SEARCH_FAILED:
                self._failed_searches.append(event.text)
            case pb.EVENT_KIND_WARNING:
                self._warn(event.text)
            case pb.EVENT_KIND_FINISHED if event.finished.state != pb.RUN_STATE_SUCCEEDED:
                pass  # The command's error line says it.
            case pb.EVENT_KIND_WAITING:
                pass  # The dialogue shows it in full.
            case _ if not self._quiet:
                text = f"Run {event.run_id}" if event.kind == pb.EVENT_KIND_STARTED else event.text
                self._line(text, _STYLES.get(event.kind, "dim"))

    def show_break(self) -> None:
        self._line_now(CONNECTION_LOST, "yellow")

    def show_return(self) -> None:
        self._line_now(CONNECTION_BACK, "green")

    def _show_sentence(self, event: pb.Event) -> None:
        """A terminal shows each sentence as it comes. A log gets a line for each section."""
        section = event.section.section
        if section.heading and (self._live or section.id not in self._headings):
            self._headings[section.id] = section.heading
            self._status(one_line(f'Writing "{section.heading}": {event.text}', _LONGEST_STATUS))

    def _line_now(self, text: str, style: str) -> None:
        """Even in mid-report, because it explains why the report has stopped."""
        self._report.end_line()
        self._lines.line(text, style)

    def _release_failed_searches(self, error_reason: str = "") -> None:
        if error_reason != _SEARCH_FAILED:
            for text in self._failed_searches:
                self._warn(text)
        self._failed_searches.clear()

    def _warn(self, text: str) -> None:
        self._line(f"Warning: {text}", _STYLES[pb.EVENT_KIND_WARNING])

    def _write_report(self, text: str) -> None:
        if not self._stream_report:
            return
        if self._held is None:
            self._held = []
            self._lines.clear_status()
            if self._live:
                self._lines.line("", "")
        self._report.write(text)

    def _status(self, text: str) -> None:
        if not self._quiet and self._held is None:
            self._lines.status(text)

    def _line(self, text: str, style: str) -> None:
        if self._held is None:
            self._lines.line(text, style)
        else:
            self._held.append((text, style))
