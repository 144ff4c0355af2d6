import random

import defence_model as model
import polars as pl
import pytest
import tomlkit
from defence_model import RULES, Hit, add, make_warehouse

from footfall.base.errors import UsageError
from footfall.workspace import derivations

IPS = ["192.0.2.1", "192.0.77.2", "203.0.113.5", "2001:db8::1", "2001:db8:0:9::1", "2001:db8:1::1"]
MIDNIGHT = 86_400


def traffic(rng):
    """Around a midnight, with many equal times and many that are exactly a window or half a window apart."""
    return [
        Hit(
            second=MIDNIGHT + 50 * rng.randrange(-20, 20) + rng.choice([0, 0, 0, 1, 7]),
            ip=rng.choices([*IPS, "2001:db8::2"], [8, 4, 1, 2, 2, 1, 2])[0],
            path=rng.choice(["/fare", "/fare", "/fare", "/logo.png", f"/page{rng.randrange(6)}"]),
            status=rng.choice([200, 404]),
            agent=rng.choice([None, *(f"{model.BROWSER}.{n}" for n in range(6))]),
            login=rng.choice([None, *"abcde"]),
            trip=rng.choice([None, ("a", "bc"), ("ab", "c"), ("c", "ab"), ("x", "y")]),
        )
        for _ in range(250)
    ]


def random_policy(rng, count):
    limits = {
        "block_requests": {"above": rng.randint(5, 20)},
        "requests": {"above": rng.randint(3, 14)},
        "critical_requests": {"above": rng.randint(2, 9)},
        "user_agents": {"above": rng.randint(1, 5)},
        "login_cookies": {"above": rng.randint(1, 4)},
        "distinct_values": {"above": rng.randint(1, 3), "fields": ["origin", "destination"]},
        "shortest_gap": {"below": rng.choice([1, 50, 200])},
        "short_gaps": {"above": rng.randint(0, 5), "seconds": rng.choice([7, 50, 300])},
    }
    chosen = {name: limits[name] | {"weight": rng.randint(4, 10)} for name in rng.sample(sorted(limits), count)}
    return chosen | {"threshold": rng.uniform(10, 31), "minutes": rng.choice([1, 3])}


@pytest.mark.parametrize("seed", range(8))
def test_indicators_scores_and_entries_equal_the_model_in_any_order_of_arrival(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("footfall.derived.periods._PART_ROWS", 100)
    rng = random.Random(seed)
    hits = traffic(rng)
    policies = {"all": random_policy(rng, 8), "some": random_policy(rng, rng.randint(1, 4))}
    settings = tomlkit.dumps({"defence": {"policies": policies}})
    if seed % 2:
        hits.sort(key=lambda hit: hit.second, reverse=seed % 4 == 3)
    cuts = [0, *sorted(rng.sample(range(1, len(hits)), 5)), len(hits)]
    batches = [hits[cuts[number] : cuts[number + 1]] for number in range(6)]
    warehouse = make_warehouse(tmp_path, *batches, settings=settings, rules=RULES)

    expected = []
    for ip in IPS:
        for name, policy in policies.items():
            firings = [(second, score) for second, _, score in model.scored(hits, ip, policy)]
            expected += model.entries(
                model.target(ip), name, [f for f in firings if f[1] > policy["threshold"]], policy["minutes"]
            )
        rows = model.scored(hits, ip, policies["all"])
        assert warehouse.indicators(ip, "all").to_dicts() == [
            {"ts": model.at(second), **values, "score": pytest.approx(score)} for second, values, score in rows
        ]
    listed = warehouse.blocklist(everything=True)
    assert {entry[1] for entry in expected} == {"all", "some"}
    shown = listed.select("ip", "policy", pl.col("score").round(6), "listed_at", "expires_at")
    assert sorted(shown.rows()) == sorted(expected)
    assert warehouse.dry_run().equals(listed)

    posers = warehouse.sql("FROM posers ORDER BY ALL")
    with warehouse.writer() as writer, writer.transaction() as transaction:
        transaction.facts.clear()
        derivations.refresh(transaction, warehouse.settings)
    assert warehouse.blocklist(everything=True).equals(listed)
    assert warehouse.sql("FROM posers ORDER BY ALL").equals(posers)


@pytest.mark.parametrize(("weights", "score"), [([10], 12.5), ([10, 10, 10], 37.5), ([5, 5], 11.25)])
def test_the_score_of_eight_indicators(tmp_path, weights, score):
    policy = random_policy(random.Random(0), 8) | {"threshold": 0}
    for name, weight in zip(["requests", "block_requests", "user_agents"], weights, strict=False):
        policy[name] = {"above": 0, "weight": weight}
    settings = tomlkit.dumps({"defence": {"policies": {"p": policy}}})
    assert make_warehouse(tmp_path, [Hit(0, IPS[0])], settings=settings).blocklist(everything=True)["score"][0] == score


def test_no_volume_pace_agents_or_missing_assets_list_under_the_defaults(tmp_path):
    carrier = [Hit(n // 20, IPS[0], "/fare", agent=f"{model.BROWSER}.{n}", login=str(n % 80)) for n in range(4000)]
    carrier += [Hit(n, IPS[0], f"/{n}.png", 404) for n in range(200)] + [Hit(n, IPS[0], "/old", 404) for n in range(50)]
    rotator = [Hit(n // 2, IPS[2], "/fare", login=str(n)) for n in range(400)]
    warehouse = make_warehouse(tmp_path, carrier + rotator, rules=RULES)
    assert warehouse.blocklist(everything=True).select("ip", "policy").rows() == [(IPS[2], "crawler")]
    assert warehouse.indicators(IPS[0])["score"].max() == 13


def test_a_changed_policy_applies_at_once_and_a_dry_run_changes_nothing(tmp_path):
    warehouse = make_warehouse(tmp_path, [Hit(n, IPS[0]) for n in range(5)])
    policy = "[defence.policies.busy]\nthreshold = 50\nrequests = { above = 3, weight = 10 }\n"
    assert warehouse.dry_run("\ufeff" + policy)["evidence"].to_list() == ["requests 5 > 3"]
    assert warehouse.blocklist(everything=True).is_empty()
    with (tmp_path / "footfall.toml").open("a") as file:
        file.write(policy)
    assert warehouse.blocklist(model.at(3))["ip"].to_list() == [IPS[0]]


@pytest.mark.parametrize("change", ["", "[defence.scanner]\nminutes = 5\n", f'[defence]\nallow = ["{IPS[2]}"]\n'])
def test_a_dry_run_foretells_the_blocklist(tmp_path, change):
    warehouse = make_warehouse(tmp_path, model.scan(IPS[2]) + [Hit(n, IPS[0]) for n in range(5)])
    tried = change + "[defence.policies.busy]\nthreshold = 50\nrequests = { above = 3, weight = 10 }\n"
    foretold = warehouse.dry_run(tried)
    assert ("scanner" in foretold["policy"]) == ("allow" not in change)
    with (tmp_path / "footfall.toml").open("a") as file:
        file.write(tried)
    assert warehouse.blocklist(everything=True).equals(foretold)


def test_a_dry_run_keeps_the_saved_allow_list(tmp_path):
    hits = model.scan(IPS[0]) + model.scan(IPS[2])
    warehouse = make_warehouse(tmp_path, hits, settings=f'[defence]\nallow = ["{IPS[0]}"]')
    assert warehouse.dry_run("[defence.scanner]\nmissing_pages = 5")["ip"].to_list() == [IPS[2]]


def test_wrong_clocks_and_scattered_hits_do_no_harm(tmp_path):
    warehouse = make_warehouse(tmp_path, model.scan(IPS[0]))
    log = tmp_path / "clock.txt"
    log.write_text("".join(Hit(0, IPS[1], status=404).line().replace("2026", year) for year in ("1970", "2099")))
    warehouse.ingest(log, format=model.FORMAT)
    add(warehouse, [Hit(86_400 * day, IPS[2], status=404) for day in range(0, 300, 3)])
    assert warehouse.blocklist(everything=True)["ip"].to_list() == [IPS[0]]


def test_a_field_that_no_rule_makes_is_pointed_out(tmp_path, caplog):
    policy = "[defence.policies.p]\nthreshold = 5\ndistinct_values = { above = 1, weight = 9, fields = ['orign'] }"
    make_warehouse(tmp_path, [Hit(0, IPS[0])], settings=policy, rules=RULES)
    assert "Did you mean 'origin'?" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[defence.policies.p]\nthreshold = 5", "needs an indicator"),
        ("[defence.policies.p]\nthreshold = 5\nrequests = { above = 1, weight = 11 }", "policies.p.requests.weight"),
        ("[defence.policies.p]\nthreshold = 5\nrequests = { above = 1, weight = 1 }", "the highest is 5"),
        ("[defence.policies.p]\nthreshold = 5\nrequest = { above = 1, weight = 9 }", "request"),
        ("[defence.policies.p]\nthreshold=5\ndistinct_values={above=1, weight=9, fields=['pth']}", "mean 'path'"),
        ("[defence]\nallow = ['office']", "not an address"),
        ("[policies.p]", r"no \[defence\]"),
        ("[defence", "not valid TOML"),
        pytest.param("defence = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_wrong_policy_is_explained(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        make_warehouse(tmp_path, [Hit(0, IPS[0])]).dry_run(text)
