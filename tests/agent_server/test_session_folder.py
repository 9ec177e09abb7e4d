import os

from agent_server.storage.folders import SessionFolder, expire_sessions
from agent_server.storage.listing import sessions_by_recency


def stored(name, project):
    folder = SessionFolder(name)
    folder.path.mkdir(parents=True)
    folder.transcript.write_text('{"type":"session","version":2,"cwd":"/first"}\n')
    if project:
        folder.write_about(folder.path / "no-settings", 30, project)
    return folder


def test_a_session_is_listed_where_it_was_last_opened(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    stored("moved", tmp_path)
    stored("never-moved", None)
    assert [session.folder.id for session in sessions_by_recency(tmp_path)] == ["moved"]
    assert {str(session.project) for session in sessions_by_recency(None)} == {"/first", str(tmp_path)}


def test_syncing_covers_the_transcript_and_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    folder, synced = stored("one", None), []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    folder.sync_transcript()
    assert {folder.transcript.stat().st_ino, folder.path.stat().st_ino} <= set(synced)


def test_expiry_removes_read_only_folders_and_old_snapshots(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    folder = stored("old", tmp_path)
    (folder.path / "tmp/cache/module").mkdir(parents=True)
    (folder.path / "tmp/cache").chmod(0o500)
    old, fresh = (tmp_path / "agent-server/snapshots" / name for name in ("old", "fresh"))
    old.mkdir(parents=True)
    fresh.mkdir()
    for path in (old, folder.path, *folder.path.iterdir()):
        os.utime(path, (0, 0))
    expire_sessions(30)
    assert [path.exists() for path in (folder.path, old, fresh)] == [False, False, True]
