"""Streaming from Kafka: events a second against Spark Structured Streaming, and the time until an event is stored.

    python benchmarks/live.py [--events N] [--seed N] [--rounds N] [--seconds N]

It starts its own broker (run scripts/services first). The broker shares the machine. It needs 6 GB of memory.
Footfall's time is that of the whole command, which stores hits, events and sessions. Spark's is its query's alone.
Then events arrive at half of Footfall's top rate for a minute, while the stream merges files and joins sessions.
The events are sent round again and again, each time a day later. For a far longer run, see live_endurance.py.
"""

import argparse
import concurrent.futures
import contextlib
import importlib.metadata
import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from confluent_kafka import Consumer, Producer
from live_watcher import Watcher
from measure import FOOTFALL, run, verdict
from replay import Replayer, edited, stored_batches

from footfall import Warehouse

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

import app_traffic  # noqa: E402
from live_services import kafka_server  # noqa: E402
from services import DOWNLOADS, running, wait_until  # noqa: E402

PARTITIONS = 4


def configured(folder, broker, topic):
    warehouse = Warehouse(folder)
    warehouse.configure(timezone="Asia/Shanghai")
    with (folder / "footfall.toml").open("a") as file:
        file.write(f'[live.kafka]\nbrokers = "{broker}"\ntopics = ["{topic}"]\ngroup = "{folder.name}"\n')
    return warehouse


def fill(broker, topic, count, seed):
    lines = app_traffic.lines(app_traffic.events(count, count // 20, seed))
    producer = Producer({"bootstrap.servers": broker, "queue.buffering.max.messages": 0, "linger.ms": 10})
    for number, line in enumerate(lines):
        producer.produce(topic, line, partition=number % PARTITIONS)
    producer.flush()
    return len(lines)


def warm_up(broker, topic, count):
    """Or whoever reads first would pay for the new broker: its topic of offsets, its compiler, and writing to disk."""
    options = {"bootstrap.servers": broker, "group.id": "first", "auto.offset.reset": "earliest"}
    with contextlib.closing(Consumer(options | {"fetch.queue.backoff.ms": 10})) as consumer:
        consumer.subscribe([topic])
        while count > 0:
            count -= len(consumer.consume(min(count, 500), 1))
    os.sync()


def footfall_rate(folder, broker, topic, count):
    warehouse = configured(folder, broker, topic)
    cost = run(*FOOTFALL, "-w", folder, "stream", "--once")
    assert warehouse.imports()["stored"].sum() == count
    actives = warehouse.actives()["daily"].sum()
    print(f"Footfall: {count / cost.seconds:,.0f} events/s, {cost.megabytes:.0f} MB, {actives:,} daily actives")
    return count / cost.seconds


def spark_rate(folder, broker, topic, count):
    version = importlib.metadata.version("pyspark")
    if not (jars := DOWNLOADS / f"spark-kafka-{version}").exists():
        run(ROOT / "scripts/fetch-jars", jars, f"org.apache.spark:spark-sql-kafka-0-10_2.13:{version}")
    command = [sys.executable, ROOT / "benchmarks/live_spark.py", broker, topic, folder, jars]
    seconds, kept = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-2:]
    print(f"Spark {version}: {count / float(seconds):,.0f} events/s, {int(kept):,} rows kept")
    return count / float(seconds)


def laps(batches, count):
    """The batches over and over, until they hold this many events. A time's first five digits count 28 hours."""
    first = app_traffic.START // 10**8
    for lap in itertools.count(first):
        for batch, size in batches:
            yield edited(batch, b'"ts":%d' % first, b'"ts":%d' % lap), size
            if (count := count - size) <= 0:
                return


def latencies(folder, broker, topic, batches, rate, seconds):
    """For each event, the seconds from when it was due to be sent until this process sees it stored."""
    warehouse, turns = configured(folder, broker, topic), itertools.cycle(range(PARTITIONS))
    supply = iter(list(laps(batches, rate * (seconds + 1) + 100_000)))  # beforehand, to leave the cores to the stream
    # A connection and a thread for each partition: one alone waits too long for the broker to keep the rate.
    senders = [(Replayer(broker, topic), concurrent.futures.ThreadPoolExecutor(1)) for _ in range(PARTITIONS)]
    sent = dict.fromkeys(range(PARTITIONS), 0)

    def deliver(replayer, batch, partition, due):
        replayer.send(batch, partition)
        return time.monotonic() - due

    def send(count):
        began, total, ticks, deliveries = time.monotonic(), 0, [], []
        while total < count:
            (batch, size), partition, due = next(supply), next(turns), began + total / rate
            time.sleep(max(due - time.monotonic(), 0))
            replayer, thread = senders[partition]
            deliveries.append(thread.submit(deliver, replayer, batch, partition, due))
            sent[partition] += size
            total += size
            ticks.append((f"{topic}/{partition}", sent[partition], due, size))
        late = [each.result() for each in deliveries]
        wait_until(
            lambda: watcher.has_seen({f"{topic}/{partition}": end for partition, end in sent.items() if end}), 120
        )
        return ticks, late

    (watcher := Watcher(warehouse)).start()
    with running([*FOOTFALL, "-w", folder, "stream"], lambda: warehouse.lag().height) as process:
        send(rate / 10)  # until it has joined its group
        ticks, late = send(rate * seconds)
        print(f"For {seconds} s at {rate:,.0f} events/s:")
        waits = watcher.report(ticks, process.pid)
        print(f"  of which until the broker had them: median {np.median(late):.2f} s, longest {max(late):.2f} s")
    assert warehouse.imports()["stored"].sum() == sum(sent.values())
    return waits, sum(watcher.replaced("hits")) / warehouse.snapshot().tables["hits"].rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=60, help="of the steady run")
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kafka = stack.enter_context(kafka_server(jvm=["-Xmx512m"]))
        topic = kafka.new_topic(PARTITIONS)
        # Elsewhere, because a command's peak memory starts at that of the process that runs it.
        with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            count = pool.submit(fill, kafka.address, topic, options.events, options.seed).result()
        warm_up(kafka.address, topic, count)
        # They take turns, so that a slow spell of the machine hits both.
        rounds = [
            [
                rate(folder / f"{rate.__name__}{turn}", kafka.address, topic, count)
                for rate in (footfall_rate, spark_rate)
            ]
            for turn in range(options.rounds)
        ]
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        stored = (stored_batches(kafka.data / f"{topic}-{partition}") for partition in range(PARTITIONS))
        batches = [batch for turn in itertools.zip_longest(*stored) for batch in turn if batch]
        steady = kafka.new_topic(PARTITIONS)
        waits, merged = latencies(folder / "steady", kafka.address, steady, batches, ours / 2, options.seconds)
    verdict("Events a second, against Spark", ours / theirs, at_least=3)
    verdict("99th percentile until queryable", np.quantile(waits, 0.99), at_most=1, unit=" s")
    verdict("Hits that were merged meanwhile", 100 * merged, at_least=75, unit="%")


if __name__ == "__main__":
    main()
