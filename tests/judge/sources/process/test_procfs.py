import mmap
import os

import pytest

from tensorsoak_judge.sources.process import procfs


@pytest.mark.parametrize(
    ("name", "arguments", "shown"),
    [
        ("python3", "python3 -u /srv/app/train.py --token hunter2", "python3 train.py"),
        ("python3.12", "python -m celery -b redis://me:hunter2@db/x.py", "python3.12 -m celery"),
        ("python", "python -c key='hunter2' x.py", "python -c"),
        ("node", "node --key=hunter2.js app.mjs hunter2", "node app.mjs"),
        ("mysql", "mysql -phunter2 hunter2.sh", "mysql"),
        ("app -p hunter2", "app -p hunter2", "app"),
    ],
)
def test_a_short_command_shows_no_argument_but_the_script(name, arguments, shown):
    assert procfs.short_command(name, arguments.split()) == shown


def test_shared_memory_is_seen_at_its_mapped_size():
    before = procfs.read_shared_segments(os.getpid())
    with mmap.mmap(-1, 3 * 2**20):
        during = procfs.read_shared_segments(os.getpid())
    assert [size for key, size in during.items() if key not in before] == [3 * 2**20]


def test_where_proc_does_not_split_resident_memory_the_whole_is_taken():
    status = procfs.parse_status(b"Name:\tjob\nVmSize:\t900 kB\nVmRSS:\t300 kB\nThreads:\t2\n")
    assert (status.anonymous_bytes, status.threads) == (300 * 1024, 2)
