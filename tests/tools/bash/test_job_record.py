from tools.bash.job_record import JobRecord, take_lost_jobs_note


def test_a_resumed_session_is_told_once_of_the_commands_that_were_running(tmp_path):
    record = JobRecord(tmp_path)
    record.remove(record.add("make"))
    record.add("npm run dev")
    note = take_lost_jobs_note(tmp_path)
    assert "bg2 (`npm run dev`)" in note
    assert "make" not in note
    assert take_lost_jobs_note(tmp_path) == ""


def test_an_id_is_not_used_again_after_a_resume(tmp_path):
    assert [JobRecord(tmp_path).add("make") for _ in range(2)] == ["bg1", "bg2"]


def test_ids_go_on_where_nothing_can_be_stored(tmp_path):
    record = JobRecord(tmp_path / "missing")
    assert [record.add("make") for _ in range(2)] == ["bg1", "bg2"]
