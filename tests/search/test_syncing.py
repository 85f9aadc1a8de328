"""What an upload, a sync or a crawl may not lose, and which folders are the same."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citewell import AsyncClient
from citewell import v1 as pb
from citewell._client.uploads import copies, upload
from citewell.errors import FailedPrecondition
from tests.search.helpers import on_one_loop, piece, refused
from tests.support.tools import missing
from tests.support.web import Site, article, fixed, status

KEPT, REMOVED = pb.DOCUMENT_CHANGE_KEPT, pb.DOCUMENT_CHANGE_REMOVED
SIX = {"README.md": "Otters swim.", **{f"sub/{n}.md": f"Seal number {n} barks." for n in range(5)}}


def write(root: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def records(count: int) -> str:
    return "".join(f'{{"id": "{n}", "text": "Otter {n} swims."}}\n' for n in range(count))


async def held(service) -> list[str]:
    return [document.uri for document in await upload.list_documents(service.channel, "kb")]


@on_one_loop
async def test_a_failed_empty_or_damaged_upload_keeps_the_good_version(service):
    good = {"a.md": "Otters swim.", "b.html": "<p>Otters dive in the river.</p>", "c.jsonl": records(3)}
    await service.create(files=good)
    replies = await service.send(
        piece("a.md", "", problem="S3 503 SlowDown"),
        piece("a.md", ""),
        piece("a.md", b"%PDF-1.7 cut", force=True),
        piece("b.html", "<html><body></body></html>"),
        piece("c.jsonl", records(3)[:60]),
    )
    assert [reply.change for reply in replies] == [KEPT] * 5
    assert replies[0].document.problem == "a.md: S3 503 SlowDown. The version stored before is kept."
    assert all("is kept" in reply.document.problem and reply.document.passage_count for reply in replies)
    found = await service.search("otters")
    assert (len(found.passages), list(found.warnings)) == (5, [])
    assert not (await service.check(knowledge_bases=["kb"])).warnings
    assert {reply.change for reply in await service.put(good)} == {pb.DOCUMENT_CHANGE_UNCHANGED}

    await service.send(piece("c.jsonl", records(3)[:60], force=True), piece("a.md", "", always_replace=True))
    assert sorted(await service.find("otters")) == ["b.html", "c.jsonl#0"]


@on_one_loop
@pytest.mark.parametrize(
    ("name", "cut", "words"),
    [
        ("a.txt", b"Otters,Fee\nSea otter" + bytes(380), "zero bytes"),
        ("a.csv", b"Otters,Fee\n", "no rows"),
        ("a.csv", b"Otters,Fee\r\n,\r\n", "no rows"),
    ],
    ids=["zeros", "header", "header and an empty row"],
)
async def test_a_file_cut_to_zeros_or_to_its_header_keeps_the_good_version(embedded, name, cut, words):
    await embedded.create(files={name: "Otters,Fee\nSea otters,10\nRiver otters,20\n"})
    (reply,) = await embedded.put({name: cut})
    assert reply.change == KEPT and words in reply.document.problem
    assert "10" in (await embedded.search("otters")).passages[0].text
    replies = await embedded.send(piece(name, "Otters,Fee\nAll,5\n"), piece(name, cut, force=True))
    assert [reply.change for reply in replies] == [pb.DOCUMENT_CHANGE_UPDATED] * 2


@on_one_loop
async def test_a_sync_that_would_remove_a_large_share_changes_nothing_unless_told(embedded, tmp_path):
    client, root = AsyncClient(embedded.channel), write(tmp_path / "docs", SIX)
    assert len((await client.plan_upload("kb", root)).added) == 6 and not await client.list_knowledge_bases()
    await client.upload("kb", root)
    shutil.rmtree(root / "sub")
    write(root, {"README.md": "Whales sing."})
    with pytest.raises(FailedPrecondition, match="5 of 6 documents") as caught:
        await client.upload("kb", root)
    plan = await client.plan_upload("kb", root)
    assert (caught.value.reason, len(plan.removed), plan.excess) == ("TOO_MANY_REMOVALS", 5, "5 of 6 documents")
    assert (len(await held(embedded)), await embedded.find("whales")) == (6, [])
    await client.upload("kb", root, allow_removals=True)
    assert await held(embedded) == [(root / "README.md").as_uri()]


@on_one_loop
async def test_renamed_files_are_no_loss_and_a_closed_folder_keeps_its_documents(embedded, tmp_path, monkeypatch):
    client, root = AsyncClient(embedded.channel), write(tmp_path / "docs", SIX)
    await client.upload("kb", root)
    (root / "sub").rename(root / "seals")
    await client.upload("kb", root)
    expected = sorted(path.as_uri() for path in root.rglob("*.md"))
    assert await held(embedded) == expected

    def scandir(folder, real=os.scandir):
        if folder == root / "seals":
            raise PermissionError(13, "Permission denied")
        return real(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        assert "cannot be opened" in (await client.upload("kb", root, allow_removals=True))[1].problem
    assert len(await embedded.find("seal")) == 5
    await client.upload("kb", root)
    assert await held(embedded) == expected


@on_one_loop
@pytest.mark.parametrize("second", ["runner-2/docs", "another name"])
@pytest.mark.slow
async def test_the_same_folder_from_another_path_is_the_same_documents(embedded, tmp_path, second):
    client, first = AsyncClient(embedded.channel), write(tmp_path / "runner-1/docs", SIX)
    # As the first release stored a folder.
    await embedded.create()
    await embedded.send(*(piece(name, text, uri=(first / name).as_uri()) for name, text in SIX.items()))
    root = shutil.copytree(first, tmp_path / second)
    (root / "sub/0.md").unlink()
    await client.upload("kb", root)
    assert await held(embedded) == sorted((first / name).as_uri() for name in {*SIX} - {"sub/0.md"})

    shutil.rmtree(first)
    await client.upload("kb", write(root, {"new.md": "Whales sing.", "sub/1.md": "Eels hide."}))
    assert await held(embedded) == sorted((first / name).as_uri() for name in {*SIX, "new.md"} - {"sub/0.md"})
    await client.upload("kb", write(root, {"README.md": "Crabs walk."}) / "README.md")
    assert (len(await held(embedded)), await embedded.find("crabs otters")) == (6, ["README.md"])


@on_one_loop
async def test_a_second_path_stays_the_same_folder_however_its_files_change(service, tmp_path):
    client = AsyncClient(service.channel)
    first, second = (write(tmp_path / name, {"a.md": "Otters swim.", "b.md": "Seals bark."}) for name in "xy")
    await client.upload("kb", first)
    await client.upload("kb", second, stored_as=first)
    for text in ("Crabs walk.", "Whales sing."):
        await client.upload("kb", write(second, {"a.md": text, "b.md": f"{text} Twice."}))
        assert await held(service) == [(first / name).as_uri() for name in ("a.md", "b.md")]
    assert (await service.find("otters seals crabs"), len(await service.find("whales"))) == ([], 2)
    assert (await client.plan_upload("kb", second / "a.md")).unchanged == [(first / "a.md").as_uri()]


@on_one_loop
async def test_different_folders_with_a_readme_each_stay_apart(embedded, tmp_path):
    client, shared = AsyncClient(embedded.channel), {"LICENSE.txt": "Free to use."}
    roots = [
        write(tmp_path / name / "docs", shared | {"README.md": name, f"{name}.md": name, f"{name}.txt": name})
        for name in "xy"
    ]
    for root in (*roots, *roots):
        await client.upload("kb", root)
    assert await held(embedded) == sorted(path.as_uri() for root in roots for path in root.iterdir())


@on_one_loop
@pytest.mark.parametrize(
    ("alpha", "beta"),
    [
        (SIX | {"contract.md": "Fee 10.", "nda.md": "Secret."}, SIX | {"contract.md": "Fee 20."}),
        (SIX | {"alpha.md": "Fee 10."}, SIX | {"beta.md": "Fee 20."}),
        (SIX, SIX | {"beta.md": "Fee 20."}),
        ({"a.md": "Otters.", "fees.md": "Fee 10."}, {"a.md": "Otters.", "fees.md": "Fee 20."}),
        ({"a.md": "Otters.", "fees.md": "Fee 10."}, {"a.md": "Seals.", "fees.md": "Fee 20."}),
    ],
)
async def test_alike_folders_are_neither_merged_nor_doubled_unasked(embedded, tmp_path, alpha, beta):
    client = AsyncClient(embedded.channel)
    first, second = write(tmp_path / "alpha/docs", alpha), write(tmp_path / "beta/docs", beta)
    before = await client.upload("kb", first)
    with pytest.raises(FailedPrecondition, match=f"--stored-as {first}; .* --stored-as {second} ") as caught:
        await client.upload("kb", second)
    assert (caught.value.reason, await upload.list_documents(embedded.channel, "kb")) == ("FOLDER_AMBIGUOUS", before)
    await client.upload("kb", second, stored_as=second)
    for root in (first, second):
        await client.upload("kb", root)
    assert len(await held(embedded)) == len(alpha) + len(beta)


@on_one_loop
async def test_folders_that_start_alike_do_not_overwrite_each_other_later(embedded, tmp_path):
    client = AsyncClient(embedded.channel)
    first, second = (write(tmp_path / name / "docs", SIX) for name in ("alpha", "beta"))
    for root in (first, second):
        await client.upload("kb", root)
    write(second, {"README.md": "Whales sing."})
    for path in (second, second / "README.md"):
        with pytest.raises(FailedPrecondition, match=f"--stored-as {path} "):
            await client.upload("kb", path)
    assert (len(await held(embedded)), await embedded.find("otters")) == (6, ["README.md"])


@on_one_loop
async def test_of_a_checkout_that_is_gone_only_the_same_place_is_the_same_folder(embedded, tmp_path):
    client, first = AsyncClient(embedded.channel), write(tmp_path / "one/alpha/docs", SIX)
    await client.upload("kb", first)
    shutil.rmtree(tmp_path / "one")
    (tmp_path / "two/.git").mkdir(parents=True)
    with pytest.raises(FailedPrecondition, match="--stored-as"):
        await client.upload("kb", write(tmp_path / "two/beta/docs", SIX | {"README.md": "Crabs walk."}))
    await client.upload("kb", write(tmp_path / "two/alpha/docs", SIX | {"README.md": "Whales sing."}))
    assert (len(await held(embedded)), await embedded.find("whales")) == (6, ["README.md"])


@on_one_loop
@pytest.mark.slow
async def test_git_tells_a_second_checkout_from_another_folder(embedded, tmp_path):
    def git(*arguments):
        author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        subprocess.run([shutil.which("git") or missing("git"), *author, *arguments], cwd=tmp_path, check=True)

    client, first = AsyncClient(embedded.channel), write(tmp_path / "one/docs", SIX)
    for arguments in (["init"], ["add", "."], ["commit", "-m", "First"], ["commit", "--allow-empty", "-m", "Second"]):
        git("-C", "one", *arguments)
    await client.upload("kb", first)
    origins = {"ssh": "git@example.com:team/a.git", "https": "https://me:pw@example.com/team/a", "fork": "../b.git"}
    for name in ("two", *origins):
        git("clone", "--depth=1", (tmp_path / "one").as_uri(), name)
        (tmp_path / name / "docs/sub/0.md").unlink()
        write(tmp_path / name / "docs", {"README.md": f"Otters of {name}.", "new.md": "Whales sing."})
    await client.upload("kb", tmp_path / "two/docs")
    assert await held(embedded) == sorted((first / name).as_uri() for name in {*SIX, "new.md"} - {"sub/0.md"})

    for name, origin in (*origins.items(), ("one", origins["ssh"])):
        git("-C", name, "config", "remote.origin.url", origin)
    await client.upload("kb", tmp_path / "https/docs")
    for other in (tmp_path / "fork/docs", shutil.copytree(tmp_path / "https/docs", tmp_path / "one/beta/docs")):
        with pytest.raises(FailedPrecondition, match="--stored-as"):
            await client.upload("kb", other)
    assert [passage.text for passage in (await client.search("kb", "otters")).passages] == ["Otters of https."]


@on_one_loop
async def test_a_folder_that_may_be_a_copy_or_another_version_is_not_guessed_at(embedded, tmp_path):
    client = AsyncClient(embedded.channel)
    v1, v2, v3 = (write(tmp_path / name, SIX | {"README.md": f"Otters of {name}."}) for name in ("v1", "v2", "v3"))
    await client.upload("kb", v1)
    with pytest.raises(FailedPrecondition, match="--stored-as"):
        await client.upload("kb", v2)
    await client.upload("kb", v2, stored_as=v2)
    await client.upload("kb", v2)
    await client.upload("kb", v3, stored_as=v1)
    texts = sorted(passage.text for passage in (await client.search("kb", "otters")).passages)
    assert (len(await held(embedded)), texts) == (12, ["Otters of v2.", "Otters of v3."])


@on_one_loop
async def test_a_path_that_now_holds_another_stored_folder_does_not_lose_its_own_unasked(embedded, tmp_path):
    client = AsyncClient(embedded.channel)
    await client.upload("kb", write(tmp_path / "here", {"a.md": "Crabs walk.", "b.md": "Whales sing."}))
    await client.upload("kb", write(tmp_path / "there", SIX))
    shutil.rmtree(tmp_path / "here")
    with pytest.raises(FailedPrecondition, match="2 of 2 documents"):
        await client.upload("kb", (tmp_path / "there").rename(tmp_path / "here"))


_FOLDERS = st.dictionaries(st.from_regex(r"(/[ab]){0,2}/[a-f]\.md", fullmatch=True), st.uuids().map(str), min_size=1)


@pytest.mark.slow
@given(_FOLDERS, _FOLDERS)
def test_a_copy_is_recognised_beside_any_folder_and_other_bytes_never_are(ours, theirs):
    folders = {"file:///none/1/docs": ours, "file:///none/2/docs": theirs}
    stored = {top + tail: pb.KnowledgeDocument(sha256=sha) for top in folders for tail, sha in folders[top].items()}
    root = Path("/none/3/docs")
    assert copies.stored_address(root, ours, stored) == "file:///none/1/docs"
    try:
        assert copies.stored_address(root, dict.fromkeys(ours, "other"), stored) == root.as_uri()
    except FailedPrecondition as error:
        assert error.reason == "FOLDER_AMBIGUOUS"


@on_one_loop
async def test_the_base_of_docs_holds_nothing_that_the_folder_has_lost(embedded, tmp_path):
    root = write(tmp_path / "docs", SIX | {"last.md": "Whales sing."})
    name = await upload.sync_documents(embedded.channel, root)
    shutil.rmtree(root / "sub")
    await upload.sync_documents(embedded.channel, write(root, {"README.md": ""}))
    assert await embedded.find("otters seal whales", bases=[name]) == ["last.md"]


@on_one_loop
async def test_a_callers_own_sync_is_guarded_too(service):
    await service.create(files=SIX | {"big.jsonl": records(200)})

    async def prune(prefix, *keep, **fields):
        uris = [f"test:///{name}" for name in keep]
        request = pb.PruneDocumentsRequest(knowledge_base="kb", uri_prefix=prefix, keep_uris=uris, **fields)
        return await service.knowledge.PruneDocuments(request)

    async with refused("FAILED_PRECONDITION", "4 of 5 documents", reason="TOO_MANY_REMOVALS"):
        await prune("test:///sub/", "sub/0.md")
    async with refused("FAILED_PRECONDITION", "200 of 206 passages"):
        await prune("", *SIX)
    dry = await prune("test:///sub/", "sub/0.md", dry_run=True)
    assert (len(dry.removed_uris), dry.warnings[0].reason, len(await held(service))) == (4, "TOO_MANY_REMOVALS", 7)
    assert (await prune("", "big.jsonl", *list(SIX)[1:])).removed_uris == ["test:///README.md"]
    assert (await prune("test:///sub/", "sub/0.md", allow_removals=True)).removed_uris == dry.removed_uris
    assert await service.find("seal") == ["0.md"]


@on_one_loop
async def test_a_crawl_during_an_outage_removes_nothing_unless_told(start, monkeypatch):
    async def crawl(**fields):
        request = pb.CrawlSiteRequest(knowledge_base="kb", url=f"{site.url}/wild/", **fields)
        return [reply async for reply in service.knowledge.CrawlSite(request)]

    with Site() as site:
        for name, value in site.environment().items():
            monkeypatch.setenv(name, value)
        service, animals = await start(), ("otters", "seals", "crabs")
        await service.create()
        site.route("/wild/", fixed(article("Wild", "Animals. " * 40, links=dict.fromkeys(animals, "more"))))
        for name in animals:
            site.page(f"/wild/{name}", name, f"All {name} sleep at night.")
        assert [reply.change for reply in await crawl(dry_run=True)] == [pb.DOCUMENT_CHANGE_ADDED] * 4
        assert await held(service) == []
        await crawl()
        for name in animals:
            site.route(f"/wild/{name}", status(404))
        async with refused("FAILED_PRECONDITION", "3 of 4 documents", reason="TOO_MANY_REMOVALS"):
            await crawl()
        *dry, last = await crawl(dry_run=True)
        assert ([reply.change for reply in dry[1:]], last.warning.reason) == ([REMOVED] * 3, "TOO_MANY_REMOVALS")
        assert len(await held(service)) == 4
        await crawl(allow_removals=True)
        site.route("/wild/", status(404))
        async with refused("FAILED_PRECONDITION", "Cannot read"):
            await crawl()
        assert await held(service) == [f"{site.url}/wild/"]
