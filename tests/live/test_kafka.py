import itertools
import json
import random
import signal
import time

import app_traffic
import polars as pl
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from services import PASSWORD, free_port, wait_until

from footfall.base.errors import FootfallError
from footfall.loading.loader import Loader

pytestmark = pytest.mark.xdist_group("jvm")

RECORDS = list(app_traffic.events(1200, 150))
random.Random(1).shuffle(RECORDS)
LINES = app_traffic.lines(RECORDS)


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr("footfall.sources.kafka._PATIENCE", 60)


@pytest.fixture
def consume(kafka, add_settings):
    """Makes a topic, and has the warehouse read it in a group of the same name."""

    def configure(partitions=1, brokers=kafka.address, more=""):
        topic = kafka.new_topic(partitions)
        add_settings(f"""
            [live]
            batch_seconds = 0.05
            [live.kafka]
            brokers = "{brokers}"
            topics = ["{topic}"]
            group = "{topic}"
            options.heartbeat.interval.ms = 200
            options."session.timeout.ms" = 2500
            {more}
        """)
        return topic

    return configure


def group_offsets(kafka, topic, partitions):
    consumer = Consumer({"bootstrap.servers": kafka.address, "group.id": topic})
    found = consumer.committed([TopicPartition(topic, partition) for partition in range(partitions)], 60)
    consumer.close()
    return [place.offset for place in found]


def reasons(warehouse):
    return warehouse.sql("SELECT reason FROM rejects ORDER BY source, position")["reason"].to_list()


def test_the_warehouse_decides_where_to_resume_and_the_group_follows(warehouse, kafka, consume, check_exact):
    topic = consume(3)
    kafka.send(topic, LINES[:600], 3)
    warehouse.catch_up()
    assert group_offsets(kafka, topic, 3) == [200] * 3
    kafka.send(topic, LINES[600:], 3)
    warehouse.catch_up()
    warehouse.undo()  # the group is now ahead of the warehouse
    check_exact(RECORDS[:600])
    warehouse.catch_up()
    check_exact(RECORDS)
    assert group_offsets(kafka, topic, 3) == [400] * 3


def test_poison_messages_are_rejected_alone(warehouse, kafka, consume, stored, check_exact):
    topic = consume()
    kafka.send(topic, [b"\xff\x00 the first message says nothing of the format"])
    with warehouse.stream():
        wait_until(lambda: "in no format" in (warehouse.lag()["problem"].max() or ""))
        forged = b'{"ts": 1}\n' + LINES[9]
        kafka.send(
            topic, [LINES[0], None, b"", LINES[1] + b"\r\n", forged, json.dumps(RECORDS[2], indent=1), b"[" * 500_000]
        )
        stored(8)
        wait_until(lambda: warehouse.lag()["problem"].max() is None)
    check_exact(RECORDS[:3])
    assert warehouse.sql("SELECT position FROM rejects ORDER BY 1")["position"].to_list() == [0, 5, 7]


def test_a_topic_in_no_known_format_keeps_its_offsets(warehouse, kafka, consume):
    topic = consume()
    kafka.send(topic, [b"1647784800|/home"])
    with pytest.raises(FootfallError, match=r"no format.*\[live.kafka.formats\]"):
        warehouse.catch_up()
    warehouse.catch_up(format="$msec|$request_uri")
    assert warehouse.sql("SELECT path FROM hits").item() == "/home"


def test_transaction_markers_and_aborted_messages_move_the_position(warehouse, kafka, consume, stored, check_exact):
    def transact(line, end=None):
        producer.begin_transaction()
        producer.produce(topic, line)
        producer.flush(60)
        if end:
            end(120)

    def has_reached(offset):
        lag = warehouse.lag().filter(role="source").select("behind", "problem").rows()
        return lag == [(0, None)] and warehouse.status()["position"].to_list() == [offset]

    topic = consume()
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": topic, "log_level": 0})
    producer.init_transactions(120)
    transact(LINES[0], producer.abort_transaction)
    with warehouse.stream():
        wait_until(lambda: has_reached(2))
        transact(LINES[1], producer.commit_transaction)
        transact(LINES[2], producer.abort_transaction)
        transact(LINES[3])
        wait_until(lambda: has_reached(6))
        producer.commit_transaction(120)
        wait_until(lambda: has_reached(8))
    transact(LINES[4], producer.abort_transaction)
    wait_until(lambda: warehouse.catch_up() or group_offsets(kafka, topic, 1) == [10])
    # Retention now takes the last marker too, which is no loss.
    with kafka.admin() as admin:
        [deletion] = admin.delete_records([TopicPartition(topic, 0, 10)]).values()
        deletion.result(60)
    warehouse.catch_up()
    check_exact([RECORDS[1], RECORDS[3]])
    assert warehouse.status().select("format", "lines", "rejected").rows() == [("app", 2, 0)]


def test_a_repair_has_a_topic_read_again_from_its_first_loss(warehouse, kafka, consume, check_exact):
    topic = consume()
    for start in (0, 100, 200):
        kafka.send(topic, LINES[start : start + 100])
        warehouse.catch_up()
    (warehouse.path / "tables" / "hits" / warehouse.snapshot().tables["hits"].files[1].name).unlink()
    warehouse.check(repair=True)
    warehouse.catch_up()
    check_exact(RECORDS[:300])
    assert warehouse.status().select("lines", "stored").rows() == [(300, 300)]


def test_offsets_lost_to_retention_are_reported(warehouse, kafka, consume, check_exact, caplog):
    def expire(offset):
        with kafka.admin() as admin:
            for outcome in admin.delete_records([TopicPartition(topic, 0, offset)]).values():
                outcome.result(60)

    topic = consume()
    kafka.send(topic, LINES[:10])
    expire(4)  # a new source starts at the earliest offset that there is
    warehouse.catch_up()
    kafka.send(topic, LINES[10:30])
    expire(25)
    warehouse.catch_up()
    warehouse.catch_up()
    check_exact(RECORDS[4:10] + RECORDS[25:30])
    assert reasons(warehouse) == ["offsets 10 to 24 were deleted before they were read"]
    assert "offsets 10 to 24 were deleted" in caplog.text


def test_a_topic_made_anew_is_reported_and_read_from_its_start(warehouse, kafka, consume, stored, check_exact):
    topic = consume()
    kafka.send(topic, LINES[:10])
    with warehouse.stream():
        stored(10)
        kafka.delete_topic(topic)
        kafka.new_topic(name=topic)
        kafka.send(topic, LINES[10:40])  # past the old position, so that offsets alone would not tell
        stored(41)
    check_exact(RECORDS[:40])
    assert reasons(warehouse) == ["the topic was made anew, and what was unread in the old one is lost"]


def test_a_partition_added_while_streaming_is_read(warehouse, kafka, consume, stored, check_exact):
    topic = consume()
    kafka.send(topic, LINES[:10])
    with warehouse.stream():
        stored(10)
        kafka.widen_topic(topic, 2)
        kafka.send(topic, LINES[10:30], 2)
        stored(30)
    check_exact(RECORDS[:30])


def test_a_partition_whose_end_moved_back_is_reported_and_read_on(warehouse, kafka, consume, check_exact):
    topic = consume()
    kafka.send(topic, LINES[:10])
    warehouse.catch_up()
    with warehouse.writer() as writer, writer.transaction() as transaction:  # as after an unclean election
        files = transaction.snapshot.tables["reads"].files
        transaction.rewrite("reads", files, lambda reads: reads.with_columns(end=pl.col("end") + 5))
    warehouse.catch_up()
    kafka.send(topic, LINES[10:20])
    warehouse.catch_up()
    check_exact(RECORDS[:20])
    assert reasons(warehouse) == ["the partition's end moved back from 15 to 10, so messages may be missing"]


def test_a_failed_commit_is_made_up(warehouse, kafka, consume, stored, check_exact, monkeypatch):
    def full_disk_once(loader, batches, **options):
        monkeypatch.setattr(Loader, "commit", commit)
        kafka.send(topic, LINES[10:20])
        time.sleep(1)  # so that a later batch is ready, and must not be stored ahead of this one
        raise FootfallError("No space left on device")

    topic, commit = consume(), Loader.commit
    kafka.send(topic, LINES[:10])
    monkeypatch.setattr(Loader, "commit", full_disk_once)
    with warehouse.stream():
        stored(20)
    check_exact(RECORDS[:20])


def test_sasl_over_tls(warehouse, kafka, consume, check_exact, monkeypatch):
    options = f"""
        options.security.protocol = "SASL_SSL"
        options.ssl.ca.location = "{kafka.certificate}"
        options.sasl = {{ mechanism = "PLAIN", username = "footfall", password = "${{KAFKA_PASSWORD}}" }}
    """
    kafka.send(consume(brokers=kafka.secure_address, more=options), LINES[:10])
    monkeypatch.setattr("footfall.sources.kafka._PATIENCE", 2)
    monkeypatch.setenv("KAFKA_PASSWORD", "wrong")
    with pytest.raises(FootfallError, match="Kafka at"):
        warehouse.catch_up()
    monkeypatch.setattr("footfall.sources.kafka._PATIENCE", 60)
    monkeypatch.setenv("KAFKA_PASSWORD", PASSWORD)
    warehouse.catch_up()
    check_exact(RECORDS[:10])


def test_a_missing_topic_or_broker_is_named(warehouse, kafka, add_settings, monkeypatch):
    add_settings('[live.kafka]\nbrokers = ["${BROKERS}"]\ntopics = ["misspelt"]')
    monkeypatch.setenv("BROKERS", kafka.address)
    with pytest.raises(FootfallError, match="no topic 'misspelt'"):
        warehouse.catch_up()
    monkeypatch.setenv("BROKERS", f"127.0.0.1:{free_port()}")
    monkeypatch.setattr("footfall.sources.kafka._PATIENCE", 1)
    with pytest.raises(FootfallError, match=r"Kafka at 127\.0\.0\.1"):
        warehouse.catch_up()


def test_sigterm_finishes_the_batch(kafka, consume, stream, check_exact):
    kafka.send(topic := consume(), LINES[:1])
    assert stream(dying=("footfall.loading.loader:Loader.stage", 1, "terminate")).wait(120) == 0
    check_exact(RECORDS[:1])
    assert group_offsets(kafka, topic, 1) == [1]


def test_two_consumers_share_the_work_through_rebalances(warehouse, kafka, consume, stream, stored, check_exact):
    def members():
        with kafka.admin() as admin:
            group = admin.describe_consumer_groups([topic])[topic].result(60)
        return sorted(len(member.assignment.topic_partitions) for member in group.members)

    def send_until(condition):
        """Messages keep coming while partitions move."""

        def send_more():
            sent.extend(itertools.islice(supply, 4))
            kafka.send(topic, app_traffic.lines(sent[-4:]), 4)

        wait_until(lambda: send_more() or condition(), 120)

    topic, supply, sent = consume(4), app_traffic.events(100_000, 150), []
    first = stream()
    send_until(lambda: warehouse.imports().height == 1)
    second = stream()
    send_until(lambda: members() == [2, 2] and warehouse.imports().height == 2)
    first.send_signal(signal.SIGSTOP)  # it loses its partitions without knowing, and wakes with old positions
    send_until(lambda: members() == [4])
    first.send_signal(signal.SIGCONT)
    send_until(lambda: members() == [2, 2])
    second.kill()
    send_until(lambda: members() == [4])
    stored(len(sent))
    first.finish()
    check_exact(sent)


def test_a_broker_restart_loses_and_doubles_nothing(warehouse, kafka, consume, stream, stored, check_exact):
    starts = kafka.new_topic()
    topic = consume(2, more=f'routes = [{{ topic = "{starts}", table = "events", where.type = "start" }}]')
    process = stream()
    kafka.send(topic, LINES[:400], 2)
    stored(400)
    kafka.send(topic, LINES[400:800], 2)
    kafka.stop()
    try:
        warehouse.receive(b"\n".join(LINES[800:900]))  # rows for a sink that is down
    finally:
        kafka.start()
    kafka.send(topic, LINES[900:], 2)
    stored(len(LINES))
    check_exact(RECORDS)
    expected = sum("start" in record for record in RECORDS)
    wait_until(lambda: len({message.key() for message in kafka.read(starts)}) == expected, 120)
    process.finish()


def test_events_are_routed_by_type_masked_and_with_stable_ids(warehouse, kafka, add_settings):
    topic = kafka.new_topic()
    add_settings(f"""
        [live.kafka]
        brokers = "{kafka.address}"
        routes = [{{ topic = "{topic}", table = "events", where.type = ["display", "action"] }}]
    """)
    for start in range(0, 100, 10):  # enough files for some to be merged between deliveries
        warehouse.receive(b"\n".join(LINES[start : start + 10]))
        warehouse.catch_up()
    messages = kafka.read(topic)
    rows = [json.loads(message.value()) for message in messages]
    assert len({row["row_id"] for row in rows}) == len(rows)
    assert len(rows) == sum(len(record.get(key, ())) for record in RECORDS[:100] for key in ("displays", "actions"))
    assert [row["row_id"].encode() for row in rows] == [message.key() for message in messages]
    users = {row["user_id"] or "" for row in rows}
    assert any(user.startswith("phone_") for user in users) and not any(len(user) == 11 for user in users)
    (warehouse.path / "live" / f"events-to-{topic}.json").unlink()
    warehouse.catch_up()
    assert sorted(message.key() for message in kafka.read(topic)) == sorted(2 * [m.key() for m in messages])


def test_a_provisional_line_goes_to_no_sink_and_a_misspelt_route_loses_nothing(
    warehouse, kafka, add_settings, tmp_path
):
    topic, log = kafka.new_topic(), tmp_path / "app.log"
    pages = app_traffic.lines(record for record in RECORDS if "page" in record)
    add_settings(f'[live.kafka]\nbrokers = "{kafka.address}"\nroutes = [{{ topic = "{topic}", where.kimd = "page" }}]')
    log.write_bytes(b"\n".join(pages[:3]))
    warehouse.ingest(log)
    with pytest.raises(FootfallError, match="Did you mean 'kind'"):
        warehouse.catch_up()
    settings = warehouse.path / "footfall.toml"
    settings.write_text(settings.read_text().replace("kimd", "kind"))
    warehouse.catch_up()
    assert len(kafka.read(topic)) == 2
    log.write_bytes(b"\n".join(pages[:4]) + b"\n")
    warehouse.catch_up(log)
    assert len(kafka.read(topic)) == 4
