import hashlib

from hypothesis import given
from hypothesis import strategies as st

from citewell import v1 as pb
from citewell.services.search.fingerprint import _WORD, _words, fingerprint
from citewell.services.search.store import snapshots
from tests.search.helpers import on_one_loop, piece, refused


@on_one_loop
async def test_a_passage_is_a_slice_of_a_snapshot_named_by_its_hash(service):
    await service.create(files={"a.md": "# Émile 🦦\n\nFirst part.\n\n## 水獭\n\nOtters hold hands."})
    response = await service.search("otters")
    (passage,), (source,) = response.passages, response.sources
    whole = await service.snapshot(source.id)
    assert whole.text[passage.start : passage.end] == passage.text
    assert source.snapshot_id == hashlib.sha256(whole.text.encode()).hexdigest()
    assert list(source.signals.fingerprint) == fingerprint(whole.text) != []
    part = await service.snapshot(source.id, start=passage.start, max_length=6)
    assert (part.text, part.total_length) == (passage.text[:6], len(whole.text))
    for unknown in ("0" * 24, "\0", ""):
        async with refused("NOT_FOUND"):
            await service.snapshot(unknown)


@on_one_loop
async def test_a_run_keeps_its_snapshots_until_its_pins_are_released(service):
    await service.create(files={"cited.md": "Otters swim.", "seen.md": "Otters dive.", "other.md": "Seals bark."})
    ids = {source.uri[8:]: source.id for source in (await service.search("otters", run_id="one")).sources}
    await service.search("dive", run_id="two")
    (unpinned,) = (await service.search("seals")).sources
    await service.put({"cited.md": "Otters fly."})
    await service.knowledge.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name="kb"))
    for _ in range(2):
        await service.release("one", ids["cited.md"])
    assert (await service.snapshot(ids["seen.md"])).run_ids == ["two"]
    await service.release("two")
    assert (await service.snapshot(ids["cited.md"])).run_ids == ["one"]
    for gone in (ids["seen.md"], unpinned.id):
        async with refused("NOT_FOUND"):
            await service.snapshot(gone)


@on_one_loop
async def test_a_text_outlives_one_of_the_two_files_that_hold_it(service):
    await service.create(files={"a.txt": "Otters swim.", "b.txt": "Otters swim."})
    first, second = (await service.search("otters", run_id="run")).sources
    assert first.snapshot_id == second.snapshot_id and first.id != second.id
    await service.release("run")
    await service.delete("a.txt")
    assert "Otters swim." in (await service.snapshot(second.id)).text


@on_one_loop
async def test_a_tenant_sees_nothing_of_another(service):
    await service.create(files={"a.md": "Otters swim."})
    (source,) = (await service.search("otters", run_id="run")).sources
    other = {"metadata": (("citewell-tenant", "other"),)}
    assert not (await service.direct.ListKnowledgeBases(pb.ListKnowledgeBasesRequest(), **other)).knowledge_bases
    async with refused("NOT_FOUND"):
        await service.stub.GetSnapshot(pb.GetSnapshotRequest(source_id=source.id), **other)
    await service.direct.CreateKnowledgeBase(pb.CreateKnowledgeBaseRequest(name="kb"), **other)
    async for response in service.direct.UploadDocuments(iter([piece("a.md", "Otters swim.")]), **other):
        assert response.change == pb.DOCUMENT_CHANGE_ADDED
    await service.delete("a.md")
    await service.stub.ReleasePins(pb.ReleasePinsRequest(run_id="run"), **other)
    await service.direct.DeleteKnowledgeBase(pb.DeleteKnowledgeBaseRequest(name="kb"), **other)
    assert (await service.snapshot(source.id)).run_ids == ["run"]
    assert (await service.base()).name == "kb"


@given(st.lists(st.text("abcdefgh", min_size=1, max_size=6), min_size=1, max_size=200))
def test_a_fingerprint_ignores_case_spacing_and_markup(words):
    plain = fingerprint(" ".join(words))
    assert plain == fingerprint("**" + ",\r\n".join(words).upper() + "**") == sorted(set(plain))
    assert 1 <= len(plain) <= 64


def test_copies_share_most_of_a_fingerprint_and_other_texts_none():
    text = " ".join(f"word{n}" for n in range(1000))
    original = set(fingerprint(text))
    assert len(original & set(fingerprint(f"Mirrored from elsewhere. {text} All rights reserved."))) > 56
    assert not original & set(fingerprint(" ".join(reversed(text.split()))))


@given(st.text("aB1_ .\né’中\U00020000²\ud800") | st.text())
def test_the_quick_way_to_a_fingerprints_words_gives_those_of_the_pattern(text):
    assert _words(text) == [word.encode() for word in _WORD.findall(text)]


@on_one_loop
async def test_a_text_that_is_read_in_slices_is_loaded_once(embedded, monkeypatch):
    await embedded.create(files={"a.md": "Otters sleep on their backs."})
    source_id, loads, load_text = (await embedded.search("otters")).sources[0].id, [], snapshots.load_text
    monkeypatch.setattr(snapshots, "load_text", lambda *given: loads.append(1) or load_text(*given))
    slices = [(await embedded.snapshot(source_id, start=start, max_length=10)).text for start in (0, 10, 20)]
    assert ("".join(slices), len(loads)) == ("Otters sleep on their backs.", 1)
