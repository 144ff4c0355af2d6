import pickle
import random

import pytest
from formats.samples import REQUEST, SAMPLES, ZONE, assert_has, detected, lines, only_row, parse, values

from footfall import formats
from footfall.formats.catalog import FORMATS
from footfall.formats.log_format import COLUMNS, EXTRA_PREFIX
from footfall.formats.readers import MIN_LINES_TO_SPLIT, Splits

each_format = pytest.mark.parametrize("name", SAMPLES)
DAMAGE = [
    *' "\\-,:;[]{}|#?/+\t\r\0é中x0', "  ", '\\"', "\\\\", r"\x22", r"\xE4\xB8\xAD", " - ", " [", '" "', ", ", " : ",
    "#CS#", "\ufeff", "9" * 40, "-1", "%20", "http://",
]  # fmt: skip


def format_and_line(name):
    text = SAMPLES[name][0]
    return detected(text), text.rpartition("\n")[2]


def damaged(line, rng):
    for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
        # Mostly beside a delimiter, where the two ways of reading could disagree.
        edges = [at for at, character in enumerate(line) if character in ' "[]\t#|'] or [0]
        at = rng.choice(edges) + rng.randint(0, 1) if rng.random() < 0.7 else rng.randint(0, len(line))
        line = line[:at] + rng.choice([rng.choice(DAMAGE), ""]) + line[at + rng.choice([0, 0, 0, 1, 1, 3, 999]) :]
    return line.rstrip("\r")


def outcome(parsed, first=0):
    """What became of each line."""
    found = {row.pop("line") + first: row for row in values(parsed.rows)}
    assert list(found) == sorted(found) and len(found) == parsed.rows.height
    assert found.keys().isdisjoint(parsed.rejects["line"] + first)
    return found | {line + first: reason for line, reason in parsed.rejects.rows()}


def assert_batches_agree(format, line, seed):
    """A large batch is cut at its delimiters, and a small one is read by the regex alone."""
    rng, half = random.Random(seed), MIN_LINES_TO_SPLIT - 1
    texts = [damaged(line, rng) for _ in range(2 * half)]
    texts = [text if seed % 2 else text.replace("\r", "") for text in texts]
    whole = outcome(parse(format, *texts * (1 + 2 * (seed % 3 == 0))))  # a long batch is read by its distinct values
    halves = outcome(parse(format, *texts[:half])) | outcome(parse(format, *texts[half:]), half)
    for number, text in enumerate(texts):
        assert whole.get(number) == halves.get(number), text
        assert number in whole or not text.strip() or text.lstrip().startswith("#"), text


def test_every_format_has_a_sample():
    assert SAMPLES.keys() >= FORMATS.keys() - {"app"}


@each_format
def test_sample_is_detected_and_read(name):
    text, differences = SAMPLES[name]
    assert detected(text).name == name
    assert_has(only_row(None, text), REQUEST | differences)
    assert_has(only_row(name, text), REQUEST | differences)


@each_format
def test_columns_have_the_agreed_types(name):
    schema = parse(None, SAMPLES[name][0]).rows.schema
    assert schema == {each: COLUMNS["path" if each.startswith(EXTRA_PREFIX) else each] for each in schema}


@each_format
def test_spec_and_pickle_rebuild_the_format(name):
    format, line = format_and_line(name)
    expected = only_row(format, line)
    assert only_row(format.spec, line) == expected
    assert only_row(pickle.loads(pickle.dumps(format)), line) == expected


@each_format
def test_empty_and_blank_batches_give_nothing(name):
    for texts in ([], ["", "  "]):
        parsed = parse(name, *texts)
        assert (parsed.rows.height, parsed.rejects.height) == (0, 0)


@each_format
@pytest.mark.parametrize("seed", [0, 1])
def test_damaged_lines_read_alike_in_any_batch(name, seed):
    assert_batches_agree(*format_and_line(name), seed)


@pytest.mark.parametrize(
    ("format", "line"),
    [
        ("$time_iso8601|$remote_addr|$request|$status|$http_user_agent", "2025-03-10T12:00:07+08:00|::1|GET /|200|a b"),
        ("$time_local $remote_addr $uri $upstream_addr $x", "10/Mar/2025:12:00:07 +0800 ::1 /a b:80 c"),
        ("$msec\t$host:$server_port\t[$x]\t$http_cookie", "1741579207.000\ta.example:80\t[y]\ta=1; b=2"),
        ('"$time_local","$request","$status",$request_time', '"10/Mar/2025:12:00:07 +0800","GET /","200",0.1'),
        ("[$time_local] $time_iso8601 $uri", "[10/Mar/2025:12:00:07 +0800] 2025-03-10T12:00:07+08:00 /a"),
        ("log_format a escape=none '[$time_local] \"$http_a\" $x';", '[10/Mar/2025:12:00:07 +0800] "a b" c'),
        ("%{%F %T}t %h %U %D", "2025-03-10 12:00:07 ::1 /a 15"),
    ],
)
@pytest.mark.parametrize("seed", [0, 1])
def test_damaged_lines_read_alike_under_a_format_string(format, line, seed):
    assert only_row(format, line)["ts"] == REQUEST["ts"]
    assert_batches_agree(formats.resolve(format), line, seed)


@each_format
def test_a_cut_off_line_gives_no_wrong_value(name):
    format, line = format_and_line(name)
    whole = only_row(format, line)
    cuts = [line[:length] for length in range(1, len(line))]
    for row in values(format.parse(lines(*cuts), ZONE).rows):
        cut = cuts[row.pop("line")]
        # A line that stops inside an unquoted last field looks whole.
        wrong = {column: value for column, value in row.items() if value != whole.get(column)}
        assert all(cut.endswith(str(value)) and column in ("bytes", "cookie") for column, value in wrong.items()), cut


@pytest.mark.parametrize("start", ["x^", "\ufeff", "x\x01"])
def test_first_bytes_are_never_taken_for_an_archive_or_a_bom(start):
    line = SAMPLES["combined"][0]
    rows = parse("combined", start + line, *[line] * MIN_LINES_TO_SPLIT).rows
    assert rows.filter(peer="192.0.2.1")["line"].to_list() == list(range(1, MIN_LINES_TO_SPLIT + 1))


@pytest.mark.parametrize("name", ["common", "combined", "vhost_nginx_main", "clickstream", "alb", "s3", "haproxy"])
def test_the_splitter_takes_ordinary_lines(name):
    """Otherwise the tests above would compare the regex with itself, and imports would be slow."""
    batch = lines(*[SAMPLES[name][0]] * MIN_LINES_TO_SPLIT)
    assert Splits(FORMATS[name].shapes[0]).read(batch).height == MIN_LINES_TO_SPLIT
