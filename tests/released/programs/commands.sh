# Uses every command and flag of upriver 0.1.0, which must be on PATH. Its argument is a Unity Catalog's URL.
set -u
catalog=$1

# Each of these prints the command and its exit code. `columns` adds the result's columns, and `rows` its rows too.
code() {
  upriver "$@" >result
  echo "exit $? from: ${*//$catalog/URL}"
}
columns() { code "$@" --format csv && head -n 1 result; }
rows() { columns "$@" && tail -n +2 result | LC_ALL=C sort; }
# pick FIELDS COMMAND...: like `rows`, where only the fields at those positions are the same in every run.
pick() { columns "${@:2}" && tail -n +2 result | cut -d , -f "$1" | LC_ALL=C sort; }

code --version
code --help
code -h
code help
code help read
code read --help
code tag --help
code demo
code demo accounts
columns read ./accounts

# In orders, version 1 is a bad update and version 2 a good append.
printf 'id,city,total\n1,Oslo,10\n' >a.csv
printf 'id,city,total\n2,Rome,20\n' >b.csv
load=(--mode append --partition-by city --property team=sales --property tier=1 --app-id loader --batch 1)
pick 1 write orders a.csv b.csv "${load[@]}" -m First
columns write orders a.csv b.csv "${load[@]}"
rows sql 'UPDATE orders SET total = -1 WHERE id = 2' --message Bad
pick 1 write orders - --input-format jsonl <<<'{"id": 3, "city": "Oslo", "total": 30}'

pick 1 write ./other a.csv
printf 'id\tnote\n2\tnew\n' >c.txt
pick 1 write ./other c.txt --merge-schema --input-format tsv
rows read ./other
printf 'a title\nname|price|day\nZo\xEB|1,5|01/02/2026\n' >export.txt
pick 1 write ./other export.txt --mode overwrite --overwrite-schema --input-format csv --delimiter '|' \
  --encoding windows-1252 --decimal , --date-format %d/%m/%Y --skip 1
rows read ./other

for format in table csv excel-csv json jsonl; do
  code read ./other --format $format && tr -d '\r' <result
done
for format in csv json jsonl parquet arrow; do
  code read ./other --format $format --output out
  pick 1 write ./other out --input-format $format --mode overwrite
done
for extension in txt csv json jsonl ndjson parquet arrow feather arrows; do
  code read ./other -o out.$extension && head -c 4 out.$extension | od -A n -t x1
done

echo 'SELECT 1 AS a;' >script.sql
rows sql -f script.sql
rows sql --file script.sql
rows sql <script.sql
rows sql "SELECT TIMESTAMP '2026-08-01 10:00' AS at" --timezone Europe/Paris
rows sql 'SHOW TABLES' --warehouse elsewhere
rows sql 'SHOW TABLES' --catalog "$catalog"
UPRIVER_WAREHOUSE=elsewhere rows sql 'SHOW TABLES'
UPRIVER_CATALOG=$catalog rows sql 'SHOW TABLES'
rows read orders --threads 1 --memory-limit 1GB --storage-option max_retries=1 --read-only
for clock in auto file recorded; do pick 1 history orders --limit 1 --clock $clock; done

pick 1,4,5 history orders
pick 1 detail orders
pick 3,4 files orders --at 0 --where "city = 'Rome'"
rows read orders --at 1 --columns id,total --where 'total < 0' --limit 5
for table in orders@v0 default.orders main.default.orders warehouse/orders; do rows read $table; done
for ref in v1 latest 'latest~2'; do rows read orders --at $ref --columns total; done
for ref in 2001-01-01 '2001-01-01 10:00:00' '2 hours ago' yesterday; do code read orders --at "$ref"; done

rows diff orders --from 0
rows diff orders --from 0 --to 1 --key id
rows diff orders --from 0 --key id --summary
pick 1-5 changes orders --from 1
pick 1-5 changes orders --from 1 --to 2 --key id --follow
pick 1-5,7,8 blame orders --key id --where 'id = 2'
pick 1 bisect orders --bad 'total < 0' --from 0 --to 2
pick 1 bisect orders --check 'SELECT count(*) < 3 FROM t'
code report orders --from 0 --to 1 --key id -o report.html && grep -c '<html' report.html

UPRIVER_USER=night rows sql 'UPDATE orders SET total = -2 WHERE id = 2'
pick 1,4 history orders --limit 1
code revert orders 1 --key id
code revert orders 1 --key id --on-conflict fail
rows revert orders 1 --key id --on-conflict skip --dry-run
rows revert orders 1 --key id --on-conflict force
rows revert orders 2
rows read orders
pick 2-4 restore orders --to 0 --dry-run
pick 2-4 restore orders --to 2
pick 2-4 clone orders ./shallow
pick 2-4 clone orders ./deep --at 0 --deep --property k=v
columns optimize orders --where "city = 'Oslo'" --zorder-by id
columns optimize orders
pick 1 checkpoint orders

pick 1,2,4 tag add ./deep first --at 0 -m Why
pick 1,2 tag add ./deep newest
columns tag drop ./deep newest
pick 1,2,4,5 tag list ./deep
rows read ./deep --at first
pick 1,3 retention orders
rows vacuum orders --retain '30 days'
code vacuum orders --retain 0h
columns vacuum orders --retain 0h --force --dry-run
rows vacuum orders --unlock
rows verify orders --at 0
rows verify orders --all --deep

rm deep/city=Rome/*.parquet
pick 1 verify ./deep
code read absent
code read orders --at 99
code restore orders --to 0 --read-only
code sql 'SELECT FROM'
code no-such-command
code read
code read orders --no-such-flag
code diff orders
