#include <thread>

#include "engine/queries.h"
#include "support/table_test.h"

// What the public headers call safe to share. `./dev test sanitize` runs these under ThreadSanitizer.

namespace upriver {
namespace {

using Threads = TableTest;

void OnThreads(int count, const std::function<void(int)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) threads.emplace_back(work, i);
}

TEST_F(Threads, ShareOneSnapshotAndTable) {
  Create("delta.enableDeletionVectors = true, delta.checkpointInterval = 2");
  Sql("INSERT INTO t VALUES (4, 'Rome', 40); DELETE FROM t WHERE id = 2");
  const Table shared = table();
  const Snapshot snapshot = shared.At();
  OnThreads(4, [&](int) {
    EXPECT_EQ(SortedRowsOf(snapshot.Scan({.columns = {"id"}})), (Rows{"1", "3", "4"}));
    EXPECT_EQ(SortedRowsOf(snapshot.Scan({.columns = {"id"}, .where = "n > 30"})), Rows{"4"});
    EXPECT_EQ(RowsOf(snapshot.Files()).size(), 2);
    EXPECT_EQ(RowsOf(shared.History()).size(), 4);
    EXPECT_EQ(RowsOf(shared.Diff({.from = 1})).size(), 2);
    EXPECT_EQ(RowsOf(shared.Verify({.all = true, .deep = true})), Rows{});
  });
}

TEST_F(Threads, SessionsAppendWhileOthersRead) {
  Create("delta.checkpointInterval = 3");
  OnThreads(4, [&](int writer) {
    const Session session = box_.NewSession({.threads = 3});
    for (int i = 0; i < 3; ++i) {
      session.Sql(Format("INSERT INTO t VALUES ({}, 'Rome', 1)", 10 + writer * 3 + i));
      EXPECT_GE(RowsOf(session.Open("t").At().Scan()).size(), 4 + i);
    }
  });
  EXPECT_EQ(Sql("SELECT count(*), count(DISTINCT id) FROM t"), Rows{"15|15"});
}

TEST_F(Threads, WriteAndEditManyFilesAndDropAScanHalfRead) {
  const Session session = box_.NewSession({.threads = 4});
  session.Sql("CREATE TABLE t PARTITIONED BY (p) AS SELECT id, id % 8 AS p FROM range(8000)");
  session.Sql("UPDATE t SET id = -id WHERE id % 3 = 1; DELETE FROM t WHERE id < 0; OPTIMIZE t");
  EXPECT_NE(Next(session.Open("t").At().Scan()), nullptr);
  EXPECT_NE(Next(session.Sql("SELECT * FROM t")), nullptr);
  EXPECT_EQ(RowsOf(session.Sql("SELECT count(*) FROM t JOIN t@v0 USING (id)")), Rows{"5333"});
}

TEST_F(Threads, NoWorkerOutlivesAQueryThatAnExceptionAbandons) {
  const ContextPtr context = box_.NewContext({.threads = 4});
  const EnginePtr engine = MakeEngine(context);
  const Batch numbers =
      Collect(Queries(engine, context).Run("SELECT hash(i)::VARCHAR AS n FROM range(20000) t(i)"));
  for (const char* ending : {"", "ORDER BY n", "LIMIT 300000", "GROUP BY n"}) {
    std::weak_ptr<const Source> watched;
    const auto abandon = [&] {
      const SourcePtr source =
          BatchesSource(Type::Struct({{"n", {Type::kString}}}), std::vector(20, numbers));
      watched = source;
      const Queries queries(engine, context);
      const Stream rows = queries.Run(Format("SELECT n FROM {} {}", queries.Bind(source), ending));
      Next(rows);
      throw Error(ErrorCode::kInvalidArgument, "the reader gave up");
    };
    EXPECT_REFUSED(abandon(), kInvalidArgument, "gave up");
    EXPECT_TRUE(watched.expired()) << ending;
  }
}

}  // namespace
}  // namespace upriver
