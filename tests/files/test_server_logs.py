import datetime as dt
import json

import polars as pl
import pytest

from whyodd import FileError, read_table
from whyodd.files import open_table, streams

ZEEK = (
    "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n"
    "#fields\tts\tid.orig_h\tduration\torig_bytes\tnote\n#types\ttime\taddr\tinterval\tcount\tstring\n"
    '1767225600.250001\t10.0.0.1\t0.5\t70\t"a\n1767225601.000000\t10.0.0.2\t-\t-\t(empty)\n'
    "#close\t2026-01-02-00-00-00\n"
)
VISIT = '10.0.0.1 - ann [17/May/2015:10:05:03 +0000] "GET /a b HTTP/1.1" 200 512'


@pytest.mark.parametrize("end", ["\n", "\r\n", "  \n"])
def test_a_zeek_log_has_its_declared_names_and_types(saved, end):
    [batch] = open_table(saved((ZEEK * 2).replace("\n", end))).batches()
    start = dt.datetime(2026, 1, 1, 0, 0, 0, 250_001, dt.UTC)
    assert batch.frame.columns == ["ts", "id.orig_h", "duration", "orig_bytes", "note"]
    assert batch.frame.row(0) == (start, "10.0.0.1", 0.5, 70, '"a')
    assert batch.frame.row(3)[2:] == (None, None, None)
    assert batch.lines.tolist() == [8, 9, 18, 19]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ZEEK + "1767225602.0\t10.0", "Line 11 .* not a row of 5 cells"),
        (ZEEK + ZEEK.replace("note", "other"), "Line 16 .* not the header"),
        (f"{VISIT}\n" * 3 + VISIT[:40], "Line 4 .* not in a web server's"),
        ("Jan  4 15:53:47 gate sshd[7]: Failed, for ann, twice\n" * 9, "syslog of free text"),
        ("2027-01-04T15:53:47.1+00:00 gate cron: ran 7\n" * 9, "syslog of free text"),
        ("<34>1 2003-10-11T22:14:15Z gate su - ID47 - failed\n" * 9, "syslog of free text"),
    ],
    ids=range(6),
)
def test_a_broken_log_or_free_text_is_refused(saved, content, message):
    with pytest.raises(FileError, match=message):
        read_table(saved(content))


def test_the_common_format(saved):
    odd = '::1 - - [17/May/2015:10:05:04 +0000] "\\x16\\x03" 400 -'
    table = read_table(saved(f"{VISIT}\n{odd}\n"))
    assert table.drop("time", "ident").to_dict(as_series=False) == {
        "client": ["10.0.0.1", "::1"],
        "user": ["ann", None],
        "method": ["GET", None],
        "path": ["/a b", "\\x16\\x03"],
        "protocol": ["HTTP/1.1", None],
        "status": ["200", "400"],
        "bytes": [512, 0],
    }


def test_the_combined_format_and_what_servers_add_to_it(saved):
    lines = [f'{VISIT} "-" "A \\"b\\" (c)"', f'shop:443 {VISIT} "/x" "A" 0.25', f'{VISIT} "-" "cut']
    table = read_table(saved("\n".join(lines)))
    assert table["server", "client", "referrer", "agent", "extra"].rows() == [
        (None, "10.0.0.1", None, 'A \\"b\\" (c)', None),
        ("shop:443", "10.0.0.1", "/x", "A", "0.25"),
        (None, "10.0.0.1", None, "cut", None),
    ]


@pytest.mark.parametrize("block", [1, 10_000])
def test_nested_json_becomes_columns(saved, monkeypatch, block):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", block)
    records = [{"flow": {"bytes": 7, "to": {"port": 80}}, "tags": [1]}, {"flow": {"bytes": 2.5}}]
    table = read_table(saved("\n".join(map(json.dumps, records))))
    assert table.columns == ["flow.bytes", "flow.to.port", "tags"]
    assert table.rows() == [(7, 80, [1]), (2.5, None, None)]
    assert read_table(saved(json.dumps(records))).equals(table)


def test_a_list_and_a_word_under_one_key_are_text(saved, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_CHARACTERS", 1)
    [batch] = open_table(saved('{"a": [1]}\n{"a": "x"}\n')).batches()
    assert batch.frame.equals(pl.DataFrame({"a": ["[1]", "x"]}))
