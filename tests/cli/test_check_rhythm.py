"""check on tables that are busier at some hours, or on some days, than at others."""

import datetime
import json
import math
import os
import random
import re

import pytest

MONDAY = datetime.datetime(2026, 3, 2, tzinfo=datetime.UTC)
SCHEMA = {"type": "struct", "fields": [{"name": "x", "type": "long", "nullable": True, "metadata": {}}]}
CREATION = [
    {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
    {
        "metaData": {
            "id": "rhythm",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(SCHEMA),
            "partitionColumns": [],
            "configuration": {},
        }
    },
]


def loads(size_at, minutes, days, seed=0, noise=0.12):
    """A time and a number of rows for each load, from Monday's first instant until that many days later."""
    pick = random.Random(seed)
    times = (MONDAY + datetime.timedelta(minutes=minute) for minute in range(0, round(days * 1440), minutes))
    return [(time, round(size_at(time) * pick.lognormvariate(0, noise))) for time in times]


def check(upriver, history, *options):
    """The findings by version, for a log of these loads. It needs no data files."""
    log = upriver.folder / "t/_delta_log"
    log.mkdir(parents=True, exist_ok=True)
    for version, (time, rows) in enumerate(history):
        add = {"path": f"{version}.parquet", "partitionValues": {}, "size": 1, "modificationTime": 0}
        add |= {"dataChange": True, "stats": json.dumps({"numRecords": rows})}
        actions = [{"commitInfo": {"operation": "WRITE"}}, *(CREATION if version == 0 else []), {"add": add}]
        path = log / f"{version:020}.json"
        path.write_text("\n".join(map(json.dumps, actions)))
        os.utime(path, (time.timestamp(),) * 2)
    rows = upriver.rows("check", "./t", "--clock", "file", *options, code=None)
    # These tables lie in the past, so each has gone quiet.
    return {row["version"]: row["finding"] for row in rows if not row["finding"].startswith("no commit")}


def day_and_night(time):
    return 500 if 8 <= time.hour < 18 else 50


def wave(time):
    return 500 * (1.1 + math.sin(time.hour / 24 * math.tau)) * (0.4 if time.weekday() > 4 else 1)


def quiet_on(*weekdays):
    return lambda time: 150 if time.weekday() in weekdays else 1000


@pytest.mark.parametrize(
    ("size_at", "minutes", "days"),
    [
        pytest.param(day_and_night, 15, 3, id="day and night"),
        pytest.param(day_and_night, 5, 2, id="every five minutes"),
        pytest.param(wave, 60, 16, id="a wave with weekends"),
        pytest.param(quiet_on(6, 0), 120, 22, id="quiet on Sunday and Monday"),
        pytest.param(lambda time: 3000 if time.weekday() == 1 else 1000, 1440, 60, id="a weekly catch-up"),
        pytest.param(lambda time: 5000 if time.hour == 2 else 200, 60, 6, id="a nightly batch"),
    ],
)
def test_a_rhythm_is_no_finding(upriver, size_at, minutes, days):
    assert check(upriver, loads(size_at, minutes, days)) == {}


@pytest.mark.parametrize(("hour", "rows"), [(17, 7500), (17, 50), (12, 50), (3, 500)])
def test_a_load_is_held_against_its_time_of_day(upriver, hour, rows):
    history = loads(day_and_night, 15, 2 + hour / 24)
    time = MONDAY + datetime.timedelta(days=2, hours=hour)
    [(version, finding)] = check(upriver, [*history, (time, rows)]).items()
    low, high = map(int, re.search(r"usually (\d+) to (\d+) at this time of day", finding).groups())
    assert version == len(history) and 0.6 * day_and_night(time) < low < high < 1.5 * day_and_night(time)


@pytest.mark.parametrize("hour", [10, 17])
def test_a_step_is_not_taken_for_growth_or_a_long_tail(upriver, hour):
    history = loads(day_and_night, 15, hour / 24)
    findings = check(
        upriver, [*history, (MONDAY + datetime.timedelta(hours=hour), 4000)], "--since", "latest"
    )
    [finding] = findings.values()
    assert int(finding.rpartition(" to ")[2]) <= max(rows for _, rows in history)


@pytest.mark.parametrize("quiet_days", [(5, 6), (6, 0), (4, 5), (3,)], ids=str)
def test_the_quiet_days_are_learned(upriver, quiet_days):
    history = loads(quiet_on(*quiet_days), 1440, 40)
    wednesday = 37
    history[wednesday] = (history[wednesday][0], 130)
    assert list(check(upriver, history)) == [wednesday]


def test_a_new_level_is_news_twice_and_not_at_every_hour(upriver):
    history = loads(lambda time: wave(time) * (4 if (time - MONDAY).days >= 15 else 1), 60, 18)
    assert list(check(upriver, history)) == [15 * 24, 15 * 24 + 1]


@pytest.mark.parametrize("growth", [1, 1.04, 1.08])
def test_smaller_loads_of_last_week_do_not_excuse_half_a_load(upriver, growth):
    history = loads(lambda time: 1000 * growth ** (time - MONDAY).days, 480, 11, noise=0.01)
    history[30] = (history[30][0], history[30][1] // 2)
    assert list(check(upriver, history)) == [30]


def test_a_job_that_runs_at_any_hour_is_a_habit(upriver):
    pick = random.Random(0)
    history = loads(lambda _: pick.choice([50] * 7 + [2000]), 60, 10)
    assert len(check(upriver, history, "--since", 48)) < 0.01 * len(history)


def test_hindsight_keeps_a_fault_of_the_first_day(upriver):
    history = loads(day_and_night, 30, 3)
    history[24] = (history[24][0], 9000)
    assert list(check(upriver, history)) == [24]
