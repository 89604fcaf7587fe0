"""Makes stored.tar.gz and stored.jsonl with the `upriver` on PATH, which must be release 0.1.0."""

import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Clones, markers and warehouse entries hold absolute paths. These are right wherever the archive is unpacked,
# for a process that runs in that folder, so no stored byte has to be changed.
LAKE = "/proc/self/cwd/lake"
ENVIRONMENT = os.environ | {"TZ": "UTC", "UPRIVER_USER": "ops", "UPRIVER_WAREHOUSE": f"{LAKE}/warehouse"}

CHANGES = """
    INSERT INTO T (id, v) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, NULL);
    DELETE FROM T WHERE id = 2;
    UPDATE T SET v = 'updated' WHERE id = 3;
    MERGE INTO T t USING (SELECT explode(array(1, 5)) AS id) s ON t.id = s.id
      WHEN MATCHED THEN UPDATE SET v = 'merged' WHEN NOT MATCHED THEN INSERT (id, v) VALUES (s.id, 'new');"""
PLAIN = "CREATE TABLE T (id INT, v STRING) TBLPROPERTIES "
TEXTS = [f"a{mark}b" for mark in "!$&()+,;@%=/:#?*'\"[] "] + ["C++", "Zoë", "日本", ""]
QUOTED = ", ".join("'" + text.replace("'", "\\'") + "'" for text in TEXTS)

# Each has the columns id and v.
TABLES = {
    "plain": f"{PLAIN} (delta.checkpointInterval = 3); {CHANGES} OPTIMIZE T; RESTORE T VERSION AS OF 3",
    "vectors": f"{PLAIN} (delta.enableDeletionVectors = true); {CHANGES}",
    "feed": f"{PLAIN} (delta.enableChangeDataFeed = true); {CHANGES} REVERT T VERSION 3 KEY (id)",
    "mapping": f"""
        CREATE TABLE T (id INT, v STRING, gone INT) TBLPROPERTIES (delta.columnMapping.mode = 'name');
        {CHANGES} ALTER TABLE T DROP COLUMN gone; ALTER TABLE T ADD COLUMN `two words` INT;
        UPDATE T SET `two words` = id; ALTER TABLE T RENAME COLUMN `two words` TO renamed""",
    "tracked": f"""
        {PLAIN} (delta.enableRowTracking = true, delta.enableDeletionVectors = true,
          delta.enableInCommitTimestamps = true, delta.checkpointPolicy = 'v2', delta.checkpointInterval = 3);
        {CHANGES} ALTER TABLE T CLUSTER BY (id); OPTIMIZE T""",
    "rules": f"""
        CREATE TABLE T (serial BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY 5),
          id INT NOT NULL, v VARCHAR(9), twice INT GENERATED ALWAYS AS (id * 2), state STRING DEFAULT 'open');
        ALTER TABLE T ADD CONSTRAINT positive CHECK (id > 0); {CHANGES}""",
    "partitions": f"""
        CREATE TABLE T (id INT, v STRING, day DATE, at TIMESTAMP, price DECIMAL(5, 2))
          PARTITIONED BY (v, day, at, price);
        INSERT INTO T SELECT pos + 1, col, DATE '2024-02-29', TIMESTAMP '2024-06-01 12:30:45.12', -0.5
          FROM (SELECT posexplode(array({QUOTED}, NULL)));
        DELETE FROM T WHERE id = 2""",
    "types": """
        CREATE TABLE T TBLPROPERTIES (delta.enableTypeWidening = true) AS SELECT 1 AS id, 'a' AS v,
          1Y AS small, double('NaN') AS x, X'00FF' AS bytes, DATE '0001-01-01' AS ancient, 1.25 AS price,
          TIMESTAMP '1500-01-01 10:00' AS at, TIMESTAMP_NTZ '2024-06-01 10:00' AS naive,
          named_struct('a', array(1, NULL)) AS s, map('k', true) AS m;
        ALTER TABLE T ALTER COLUMN small TYPE INT;
        INSERT INTO T (id, small) VALUES (3, 100000)""",
}
WAREHOUSE = f"""
    CREATE TABLE orders AS SELECT 1 AS id;
    CREATE DATABASE sales; CREATE TABLE sales.managed AS SELECT 2 AS id;
    CREATE TABLE sales.external LOCATION '{LAKE}/external' AS SELECT 3 AS id;
    CREATE TABLE sales.dropped LOCATION '{LAKE}/warehouse/sales.db/dropped' AS SELECT 4 AS id;
    DROP TABLE sales.dropped;
    CREATE DATABASE placed LOCATION '{LAKE}/placed'; CREATE TABLE placed.managed AS SELECT 5 AS id;
    CREATE TABLE trial SHALLOW CLONE delta.`{LAKE}/vectors` VERSION AS OF 3"""


def upriver(*arguments):
    command = ["upriver", *map(str, arguments)]
    return subprocess.run(command, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True, check=True).stdout


def on_table(name, script):
    upriver("sql", re.sub(r"\bT\b", f"delta.`{LAKE}/{name}`", script))


def interrupt_a_log_cleanup(name):
    """Leaves a table whose cleanup was killed after it wrote its marker. Only old commits are cleaned up."""
    table, long_ago = Path("lake", name), time.time() - 40 * 86_400
    for _attempt in range(20):
        shutil.rmtree(table, ignore_errors=True)
        on_table(name, f"{PLAIN} (delta.checkpointInterval = 3); {CHANGES}")
        for version, commit in enumerate(sorted(table.glob("_delta_log/0*.json"))):
            time_field = f'"timestamp":{int(long_ago + version) * 1000}'
            commit.write_text(re.sub(r'"timestamp":\d+', time_field, commit.read_text()))
            os.utime(commit, (int(long_ago + version),) * 2)
        on_table(name, "INSERT INTO T VALUES (6, 'late')")
        with subprocess.Popen(["upriver", "checkpoint", f"{LAKE}/{name}"], env=ENVIRONMENT) as process:
            while process.poll() is None and not list(table.glob("_upriver/cleanup-*.json")):
                pass
            process.kill()
        if list(table.glob("_upriver/cleanup-*.json")) and (table / f"_delta_log/{0:020}.json").exists():
            return
    raise SystemExit("each cleanup got too far before it was killed")


def make():
    for name, script in TABLES.items():
        on_table(name, script)
    upriver("tag", "add", f"{LAKE}/plain", "q1/close é", "--at", 2, "-m", "As audited")
    Path("batch.csv").write_text("id,v\n6,batch\n")
    upriver("write", f"{LAKE}/plain", "batch.csv", "--app-id", "loader", "--batch", 7)
    on_table("vacuumed", f"{PLAIN} (team = 'ops'); {CHANGES} ALTER TABLE T CREATE TAG kept AS OF VERSION 1")
    upriver("vacuum", f"{LAKE}/vacuumed", "--retain", "0h", "--force")
    upriver("clone", f"{LAKE}/partitions", f"{LAKE}/shallow", "--at", 1)
    upriver("clone", f"{LAKE}/mapping", f"{LAKE}/deep", "--deep")
    upriver("sql", WAREHOUSE)
    interrupt_a_log_cleanup("cleaning")


def answers():
    """What the release reads from each table: each command, and the rows that it gives."""

    def ask(*arguments):
        rows = json.loads(upriver(*arguments, "--format", "json"))
        return {"command": list(map(str, arguments)), "rows": rows}

    for log in sorted(Path("lake").rglob("_delta_log")):
        table = f"{LAKE}/{log.parent.relative_to('lake')}"
        for version in ask("retention", table)["rows"]:
            if version["readable"]:
                yield ask("read", table, "--at", version["version"])
        yield ask("tag", "list", table)
        yield ask("sql", f"SELECT version, timestamp, operation FROM (DESCRIBE HISTORY delta.`{table}`)")
    yield ask("changes", f"{LAKE}/feed", "--from", 0)
    yield ask("read", f"{LAKE}/plain", "--at", "q1/close é")
    yield ask("sql", "SHOW DATABASES")
    for database in ("default", "sales", "placed"):
        yield ask("sql", f"SHOW TABLES IN {database}")
    for name in ("orders", "trial", "sales.managed", "sales.external", "placed.managed"):
        yield ask("read", name)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        make()
        (HERE / "stored.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in answers()))
        # Commit times are file times, which an archive keeps and git does not.
        with tarfile.open(HERE / "stored.tar.gz", "w:gz") as archive:
            archive.add("lake", filter=without_owner)
