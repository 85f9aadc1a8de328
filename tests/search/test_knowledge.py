import asyncio

from citewell import v1 as pb
from citewell.services.search.knowledge import uploads
from tests.search.helpers import on_one_loop, piece, refused

pytestmark = on_one_loop

ADDED, UPDATED, UNCHANGED = pb.DOCUMENT_CHANGE_ADDED, pb.DOCUMENT_CHANGE_UPDATED, pb.DOCUMENT_CHANGE_UNCHANGED


async def test_adding_again_updates_only_what_changed(service):
    await service.create(files={"a.md": "Otters swim.", "b.md": "Seals bark."})
    replies = await service.put({"a.md": "Otters swim.", "b.md": "Seals sing.", "c.md": "Whales dive."})
    assert [reply.change for reply in replies] == [UNCHANGED, UPDATED, ADDED]
    assert (await service.find("bark"), await service.find("sing")) == ([], ["b.md"])
    assert (await service.send(piece("a.md", "Otters swim.", force=True)))[0].change == UPDATED
    assert await service.delete("c.md", "missing.md", "c.md") == 1
    base = await service.base()
    assert (base.document_count, base.passage_count, await service.find("whales")) == (2, 2, [])


async def test_the_last_of_two_versions_in_one_stream_wins(embedded):
    await embedded.create(files={"a.md": "Otters swim."})
    await embedded.send(piece("a.md", "Seals bark."), piece("a.md", "Otters swim."))
    assert (await embedded.find("otters"), await embedded.find("seals")) == (["a.md"], [])


async def test_a_base_is_made_changed_and_deleted(service, home):
    await service.create("手册", {"a.md": "Otters swim."}, tier=3, description="Field\0notes")
    async with refused("ALREADY_EXISTS"):
        await service.create("手册")
    await service.knowledge.UpdateKnowledgeBase(pb.UpdateKnowledgeBaseRequest(name="手册", tier=1))
    assert (await service.base("手册")).description == "Field notes"
    assert (await service.search("otters", bases=["手册"])).sources[0].signals.assigned_tier == 1
    await service.knowledge.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name="手册"))
    assert not list((home / "indexes").iterdir())
    await service.create("手册")
    assert await service.find("otters", bases=["手册"]) == []
    for fields in ({"name": ""}, {"name": "../x"}, {"name": "x" * 64}, {"name": "x", "tier": 5}):
        async with refused("INVALID_ARGUMENT"):
            await service.create(**fields)


async def test_lists_come_in_pages(service):
    await service.create(files=dict.fromkeys(("x/1.md", "x/2.md", "x/3.md", "X/4.md", "y.md"), "Some text."))
    await service.create("more")
    request = pb.ListDocumentsRequest(knowledge_base="kb", page_size=2, uri_prefix="test:///x/")
    first = await service.knowledge.ListDocuments(request)
    request.page_token = first.next_page_token
    second = await service.knowledge.ListDocuments(request)
    assert [one.uri[-4:] for one in (*first.documents, *second.documents)] == ["1.md", "2.md", "3.md"]
    assert not second.next_page_token
    listing = service.knowledge.ListKnowledgeBases
    token = (await listing(pb.ListKnowledgeBasesRequest(page_size=1))).next_page_token
    assert [base.name for base in (await listing(pb.ListKnowledgeBasesRequest(page_token=token))).knowledge_bases] == [
        "more"
    ]
    for wrong in (first.next_page_token, "é?", "abc"):
        async with refused("INVALID_ARGUMENT", "token"):
            await listing(pb.ListKnowledgeBasesRequest(page_token=wrong))


async def test_unreadable_files_are_named_on_every_check_and_many_are_summarised(service):
    await service.create(files={"good.md": "Otters swim.", "broken.docx": b"PK\x03\x04 not a zip"})
    for _ in range(2):
        (warning,) = (await service.check(knowledge_bases=["kb"])).warnings
        assert (warning.reason, warning.subject) == ("FILE_UNREADABLE", "test:///broken.docx")
        assert warning.message.startswith("broken.docx: ") and "damaged" in warning.message
    await service.send(*(piece(f"locked{n}.md", "", problem="Permission denied") for n in range(14)))
    warnings = (await service.check(knowledge_bases=["kb"])).warnings
    assert len(warnings) == 11 and warnings[-1].message.startswith("5 more files")
    await service.put({"locked0.md": "Now it opens."})
    assert (await service.base()).unreadable_count == 14


async def test_an_oversized_file_costs_only_itself(embedded, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 100)
    await embedded.create()
    start = piece("big.md", "word " * 15)
    start.last = False
    big, small = await embedded.send(
        start, pb.UploadDocumentsRequest(data=start.data, last=True), piece("s.md", "Hi there.")
    )
    assert "too large" in big.document.problem and small.document.passage_count == 1


async def test_a_malformed_stream_keeps_the_files_before_it_and_no_part_of_a_file(embedded):
    await embedded.create()
    half = piece("half.md", "Seals bark")
    half.last = False
    for bad, words in [
        (half, "half.md was not stored"),
        (pb.UploadDocumentsRequest(data=b"x"), "must set `file`"),
        (piece("a.md", "x", uri="a\nb"), "not a URI"),
    ]:
        async with refused("INVALID_ARGUMENT", words):
            await embedded.send(piece("whole.md", "Otters swim."), bad)
    assert await embedded.find("otters seals") == ["whole.md"]


async def test_a_long_upload_to_an_unknown_base_is_told_so(embedded):
    async with refused("NOT_FOUND", "'kb'"):
        await embedded.send(*(piece(f"{n}.md", "word " * 100_000) for n in range(40)))


async def test_deleting_a_base_ends_the_upload_to_it(service):
    await service.create()
    call = service.knowledge.UploadDocuments()
    await call.write(piece("a.md", "Otters swim."))
    await call.read()
    await service.knowledge.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name="kb"))
    await call.write(piece("b.md", "Seals bark."))
    async with refused("NOT_FOUND", "'kb'"):
        await call.read()


async def test_a_file_is_searchable_while_its_stream_is_still_open(embedded):
    await embedded.create()
    call = embedded.knowledge.UploadDocuments()
    await call.write(piece("a.md", "Otters swim."))
    await call.read()
    await call.write(pb.UploadDocumentsRequest(file=pb.UploadedFile(uri="test:///b.md"), data=b"Otters dive."))
    assert await embedded.find("otters") == ["a.md"]
    call.cancel()
    await embedded.put({"c.md": "Seals bark."})
    assert (await embedded.base()).document_count == 2


async def test_writers_and_searches_at_once_leave_one_version_of_each_file(service):
    await service.create()

    async def write(writer: int) -> None:
        for turn in range(3):
            await service.put({f"{n}.md": f"Otters, by writer {writer} in turn {turn}." for n in range(4)})
            for source in (await service.search("otters", run_id=f"run{writer}")).sources:
                assert "Otters" in (await service.snapshot(source.id)).text
            await service.release(f"run{writer}")

    await asyncio.gather(*map(write, range(3)))
    assert sorted(await service.find("otters")) == ["0.md", "1.md", "2.md", "3.md"]
    assert (await service.base()).passage_count == 4


async def test_a_partly_read_file_is_named_only_by_a_search_that_returns_it(service):
    await service.create(
        files={"a.jsonl": '{"id": "1", "text": "Seals bark."}\n{oops', "b.md": "Otters swim.", "c.pdf": "?"}
    )
    assert [warning.subject for warning in (await service.check(knowledge_bases=["kb"])).warnings] == ["test:///c.pdf"]
    assert not (await service.search("otters")).warnings
    (warning,) = (await service.search("seals")).warnings
    assert (warning.reason, warning.subject) == ("FILE_PARTIAL", "test:///a.jsonl")
