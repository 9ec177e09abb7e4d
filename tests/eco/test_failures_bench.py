from bench.failures import FailedCommand, load

LOG = """$ ./lint\r
line too long\r
The command "./lint" exited with 1.\r
travis_time:start:0a\r\x1b[0K$ make test\r
no rule for app.o\r
The command "make test" exited with 2.\r
"""
LABELS = (
    "<Examples><Example><Log>C/a@b/failed/7.log</Log><Chunk>no rule for app.o</Chunk></Example></Examples>"
)


def test_a_log_is_cut_to_the_command_that_printed_the_label(tmp_path):
    for name, text in (("logs/C/a@b/failed/7.log", LOG), ("build-failure-reason/C/a@b.xml", LABELS)):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_bytes(text.encode())
    [case] = load(tmp_path)
    assert case == FailedCommand("7", "make test", 2, "no rule for app.o\r\n", ["no rule for app.o"])
    assert case.share_in("no rule [full output: app]") == 0.4
