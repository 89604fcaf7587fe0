#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <utility>

#include "base/text.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

namespace fs = std::filesystem;
using std::chrono::days;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// Serves s3://lake from a local folder. Like an object store, it has no empty folders.
class BucketOnDisk : public Store {
 public:
  static constexpr std::string_view kRoot = "s3://lake";

  BucketOnDisk(StorePtr disk, std::string folder) : disk_(std::move(disk)), folder_(std::move(folder)) {}

  std::optional<ObjectInfo> Stat(const std::string& location) override {
    const auto info = disk_->Stat(Local(location));
    return info && !info->is_folder ? info : std::nullopt;
  }
  std::optional<std::string> Get(const std::string& location) override { return disk_->Get(Local(location)); }
  std::shared_ptr<arrow::io::RandomAccessFile> Open(const std::string& location,
                                                    std::optional<std::int64_t> size_bytes) override {
    return disk_->Open(Local(location), size_bytes);
  }
  std::vector<ObjectInfo> List(const std::string& folder, const ListOptions& options) override {
    std::vector<ObjectInfo> objects = disk_->List(Local(folder), options);
    std::erase_if(objects, [&](const ObjectInfo& object) {
      return object.is_folder &&
             disk_->List(JoinLocation(Local(folder), object.name), {.recursive = true}).empty();
    });
    return objects;
  }
  std::unique_ptr<Upload> Create(const std::string& location) override {
    return disk_->Create(Local(location));
  }
  void Put(const std::string& location, std::string_view bytes) override {
    disk_->Put(Local(location), bytes);
  }
  bool PutIfAbsent(const std::string& location, std::string_view bytes) override {
    return disk_->PutIfAbsent(Local(location), bytes);
  }
  void Delete(const std::vector<std::string>& locations) override {
    for (const std::string& location : locations) disk_->Delete({Local(location)});
  }

 private:
  std::string Local(const std::string& location) const { return folder_ + location.substr(kRoot.size()); }

  StorePtr disk_;
  std::string folder_;
};

/// A warehouse in a sandbox, reached as a disk or as a bucket.
class DropWarehouse {
 public:
  explicit DropWarehouse(bool is_bucket)
      : root(is_bucket ? std::string(BucketOnDisk::kRoot) : box.folder()),
        store(std::make_shared<HookedStore>(
            is_bucket ? StorePtr(std::make_shared<BucketOnDisk>(box.NewStore(), box.folder()))
                      : box.NewStore())),
        session(box.NewSession({.warehouse = root}, store)) {}

  Rows Sql(const std::string& statements) {
    box.Advance(std::chrono::minutes(1));
    return RowsOf(session.Sql(statements));
  }

  /// One column of SHOW TABLES DROPPED.
  Rows Dropped(std::size_t column, const std::string& database = "default") {
    Rows rows = Sql("SHOW TABLES DROPPED IN " + database);
    for (std::string& row : rows) row = Split(row, '|').at(column);
    return rows;
  }
  Rows DroppedNames(const std::string& database = "default") { return Dropped(2, database); }
  Rows DroppedIds() { return Dropped(3); }

  std::ptrdiff_t DataFileCount() const {
    return std::ranges::count_if(fs::recursive_directory_iterator(box.folder()),
                                 [](const auto& file) { return file.path().extension() == ".parquet"; });
  }

  /// Runs the statement with every call to the store failing from the `first` on, as if the process had died
  /// there. That call itself may take effect. Gives its method, or nothing if the statement ends before it.
  std::optional<std::string> DieIn(const std::string& statement, int first, bool takes_effect) {
    std::atomic<int> calls = 0;
    std::optional<std::string> method;
    const auto die = [] { throw Error(ErrorCode::kStorage, "unplugged"); };
    store->before = [&](const StoreCall& call) {
      const int number = calls++;
      if (number == first) method = call.method;
      if (number > first || (number == first && !takes_effect)) die();
    };
    store->after = [&](const StoreCall&) {
      if (calls > first) die();
    };
    try {
      Sql(statement);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("unplugged"));
    }
    store->before = store->after = nullptr;
    return method;
  }

  /// Calls `attempt` for each call to the store in turn, and for one that writes, again with it taking
  /// effect.
  static void Sweep(const std::function<std::optional<std::string>(int, bool)>& attempt) {
    for (int step = 0; !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(step);
      const std::optional<std::string> method = attempt(step, false);
      if (!method) return;
      if (method->starts_with("Put") || method == "Delete") attempt(step, true);
    }
  }

  Sandbox box;
  std::string root;
  std::shared_ptr<HookedStore> store;
  Session session;
};

class UndropTest : public testing::TestWithParam<bool> {
 protected:
  Rows Sql(const std::string& statements) { return lake_.Sql(statements); }
  DropWarehouse lake_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(, UndropTest, testing::Bool(),
                         [](const auto& test) { return test.param ? "Bucket" : "Disk"; });

TEST_P(UndropTest, KeepsEveryVersionAndItsTime) {
  Sql("CREATE TABLE t AS SELECT 1 AS id");
  Sql("UPDATE t SET id = 2");
  const Rows history = Sql("DESCRIBE HISTORY t");
  EXPECT_THAT(Sql("DROP TABLE t; SHOW TABLES"), IsEmpty());
  EXPECT_THAT(lake_.box.TakeNotices(), HasSubstr("kept with its history until 2026-01-08T00:04"));
  Sql("UNDROP TABLE t");
  EXPECT_EQ(Sql("DESCRIBE HISTORY t"), history);
  EXPECT_THAT(Sql("SELECT * FROM t TIMESTAMP AS OF '2026-01-01 00:01:30'"), ElementsAre("1"));
  EXPECT_THAT(lake_.DroppedNames(), IsEmpty());
}

TEST_P(UndropTest, FreesTheNameAtOnceAndTellsItsTablesApartById) {
  for (const int id : {1, 2, 3}) Sql(Format("CREATE TABLE t AS SELECT {} AS id; DROP TABLE t", id));
  const Rows ids = lake_.DroppedIds();
  EXPECT_REFUSED(Sql("PURGE TABLE t"), kInvalidArgument, "WITH ID");
  EXPECT_THAT(Sql("UNDROP TABLE t; SELECT * FROM t"), ElementsAre("3"));
  EXPECT_REFUSED(Sql("UNDROP TABLE t"), kAlreadyExists, "AS name");
  EXPECT_THAT(Sql(Format("UNDROP TABLE WITH ID '{}' AS first; SELECT * FROM first", ids.at(2))),
              ElementsAre("1"));
  Sql("PURGE TABLE t; DROP TABLE t PURGE; CREATE TABLE t AS SELECT 4 AS id");
  EXPECT_THAT(Sql("SHOW TABLES"), ElementsAre("default|first|false", "default|t|false"));
  EXPECT_THAT(Sql("SELECT first.id, t.id FROM first, t"), ElementsAre("1|4"));
  EXPECT_EQ(lake_.DataFileCount(), 2);
}

TEST_P(UndropTest, ExpiresByTheTablesOwnRetention) {
  Sql("CREATE TABLE week AS SELECT 1 AS id; CREATE TABLE later (id INT);"
      "CREATE TABLE month TBLPROPERTIES (delta.deletedFileRetentionDuration = 'interval 30 days') AS SELECT "
      "1 AS id;"
      "DROP TABLE week; DROP TABLE month");
  lake_.box.Advance(days(6));
  EXPECT_THAT(Sql("VACUUM DROPPED TABLES"), IsEmpty());
  lake_.box.Advance(days(2));
  EXPECT_THAT(Sql("VACUUM DROPPED TABLES DRY RUN"), ElementsAre(HasSubstr("|week|")));
  EXPECT_EQ(lake_.DataFileCount(), 2);
  Sql("DROP TABLE later");
  EXPECT_THAT(lake_.box.TakeNotices(), HasSubstr("deleted main.default.week"));
  EXPECT_THAT(lake_.DroppedNames(), ElementsAre("later", "month"));
  lake_.box.Advance(days(30));
  EXPECT_THAT(Sql("VACUUM DROPPED TABLES"), SizeIs(2));
  EXPECT_EQ(lake_.DataFileCount(), 0);
}

TEST_P(UndropTest, BringsBackADatabaseWithTheTablesThatWentWithIt) {
  for (const std::string& location : {std::string(), Format("LOCATION '{}/far/away'", lake_.root)}) {
    Sql(
        Format("CREATE DATABASE d {}; CREATE TABLE d.old (id INT); DROP TABLE d.old;"
               "CREATE TABLE d.a AS SELECT 1 AS id; CREATE TABLE d.b LOCATION '{}/out/{}' AS SELECT 2 AS id",
               location, lake_.root, location.size()));
    EXPECT_THAT(Sql("DROP DATABASE d CASCADE; SHOW DATABASES"), ElementsAre("default"));
    EXPECT_THAT(Sql(Format("CREATE DATABASE d {}; SHOW TABLES IN d", location)), IsEmpty());
    Sql("DROP DATABASE d; UNDROP DATABASE d");
    EXPECT_THAT(Sql("SELECT a.id, b.id FROM d.a, d.b"), ElementsAre("1|2"));
    EXPECT_THAT(lake_.DroppedNames("d"), ElementsAre("old"));
    Sql("DROP DATABASE d CASCADE PURGE; PURGE TABLE d.old");
  }
  EXPECT_EQ(lake_.DataFileCount(), 2) << "only the external tables are left";
}

TEST_P(UndropTest, ADroppedCloneHoldsItsTagUntilItIsPurged) {
  Sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE c SHALLOW CLONE t; DROP TABLE c; UPDATE t SET id = 2");
  lake_.box.Advance(days(8));
  EXPECT_THAT(Sql("VACUUM t"), IsEmpty());
  EXPECT_THAT(Sql("UNDROP TABLE c; SELECT * FROM c"), ElementsAre("1"));
  EXPECT_REFUSED(Sql("DROP TABLE t"), kDenied, "clone-c-");
  EXPECT_THAT(Sql("DROP TABLE c; DROP TABLE t; PURGE TABLE c; UNDROP TABLE t; SHOW TAGS t"), IsEmpty());
}

TEST_P(UndropTest, WarnsOfACloneWhoseSourceIsGone) {
  Sql("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE c SHALLOW CLONE t; DROP TABLE c; DROP TABLE t PURGE");
  Sql("UNDROP TABLE c");
  EXPECT_THAT(lake_.box.TakeNotices(), HasSubstr("no longer holds its tag"));
}

TEST_P(UndropTest, KeepsADamagedTable) {
  Sql("CREATE TABLE t AS SELECT 1 AS id; UPDATE t SET id = 2");
  WriteFile(lake_.box.PathOf("t/_delta_log/00000000000000000001.json"), "{\"add\":");
  EXPECT_THAT(Sql("DROP TABLE t; UNDROP TABLE t; SELECT * FROM t VERSION AS OF 0"), ElementsAre("1"));
}

TEST_P(UndropTest, WhereverADropOrAnUndropDiesTheTableIsLiveOrCanBeUndropped) {
  for (const std::string& location : {std::string(), Format("LOCATION '{}/far'", lake_.root)}) {
    const std::string name = Format("d{}.t", location.size());
    const std::string database = name.substr(0, name.find('.'));
    Sql(Format("CREATE DATABASE {} {}; CREATE TABLE {} (id INT)", database, location, name));
    Sql(Format("COMMENT ON TABLE {} IS 'second'", name));
    const Rows history = Sql("DESCRIBE HISTORY " + name);
    for (const std::string verb : {"DROP", "UNDROP"}) {
      SCOPED_TRACE(Format("{} {}", verb, name));
      DropWarehouse::Sweep([&](int step, bool takes_effect) {
        if (verb == "UNDROP") Sql("DROP TABLE " + name);
        auto method = lake_.DieIn(Format("{} TABLE {}", verb, name), step, takes_effect);
        const std::size_t live = Sql("SHOW TABLES IN " + database).size();
        EXPECT_EQ(live + lake_.DroppedNames(database).size(), 1);
        if (live == 0) Sql("UNDROP TABLE " + name);
        // Whatever record was left behind, its expiry must not take the table along.
        lake_.box.Advance(days(8));
        EXPECT_THAT(Sql("VACUUM DROPPED TABLES"), IsEmpty());
        EXPECT_EQ(Sql("DESCRIBE HISTORY " + name), history);
        return method;
      });
    }
  }
}

TEST_P(UndropTest, WhereverAPurgeDiesTheTableIsWholeOrIsClearedLater) {
  DropWarehouse::Sweep([&](int step, bool takes_effect) {
    Sql("CREATE TABLE t (id INT); COMMENT ON TABLE t IS 'second'; DROP TABLE t");
    auto method = lake_.DieIn("PURGE TABLE t", step, takes_effect);
    if (lake_.DroppedNames().empty()) {
      Sql("VACUUM DROPPED TABLES");
    } else {
      EXPECT_THAT(Sql("UNDROP TABLE t; DESCRIBE HISTORY t"), SizeIs(2));
      Sql("DROP TABLE t PURGE");
    }
    for (const auto& file : fs::recursive_directory_iterator(lake_.box.folder()))
      EXPECT_FALSE(file.is_regular_file() && file.path().parent_path().filename() == "_delta_log") << file;
    return method;
  });
}

TEST_P(UndropTest, APurgeSparesATableThatIsComingBack) {
  Sql("CREATE TABLE t AS SELECT 1 AS id; DROP TABLE t");
  bool has_raced = false;
  lake_.store->after = [&](const StoreCall& call) {
    if (call.method != "PutIfAbsent" || std::exchange(has_raced, true)) return;
    const Session other = lake_.box.NewSession({.warehouse = lake_.root}, lake_.store);
    EXPECT_REFUSED(other.Sql("PURGE TABLE t"), kConflict, "UNDROP of it has begun");
  };
  Sql("UNDROP TABLE t");
  lake_.store->after = nullptr;
  EXPECT_TRUE(has_raced);
  EXPECT_THAT(Sql("SELECT * FROM t"), ElementsAre("1"));
}

TEST(Undrop, InABucketNeverPurgesATableThatIsStillInUse) {
  DropWarehouse lake(true);
  lake.Sql("CREATE TABLE t AS SELECT 1 AS id; DROP TABLE t; INSERT INTO delta.`s3://lake/t` VALUES (2)");
  EXPECT_REFUSED(lake.Sql("CREATE TABLE u LOCATION 's3://lake/t'"), kAlreadyExists, "UNDROP TABLE WITH ID");
  EXPECT_REFUSED(lake.Sql("PURGE TABLE t"), kDenied, "written to since");
  lake.box.Advance(days(8));
  EXPECT_THAT(lake.Sql("VACUUM DROPPED TABLES"), IsEmpty());
  EXPECT_THAT(lake.box.TakeNotices(), HasSubstr("written to since"));

  fs::remove_all(lake.box.PathOf("t"));
  lake.Sql("CREATE TABLE delta.`s3://lake/t` AS SELECT 3 AS id");
  EXPECT_THAT(lake.Sql("VACUUM DROPPED TABLES; SELECT * FROM delta.`s3://lake/t`"), ElementsAre("3"));
}

TEST(Undrop, MovesALinkAndNeverWhatItLeadsTo) {
  Sandbox box;
  box.Sql("CREATE TABLE kept AS SELECT 1 AS id");
  fs::create_directory_symlink("kept", box.PathOf("alias"));
  EXPECT_THAT(box.Sql("DROP TABLE alias; UNDROP TABLE alias; SELECT * FROM alias"), ElementsAre("1"));
  EXPECT_THAT(box.Sql("DROP TABLE alias; PURGE TABLE alias; SELECT * FROM kept"), ElementsAre("1"));
  EXPECT_FALSE(fs::exists(box.PathOf("kept/_upriver")));
  EXPECT_TRUE(fs::is_empty(box.PathOf(".dropped")));
}

TEST(Undrop, ObeysReadOnlyModeAndTheListOfUsers) {
  Sandbox box;
  box.Sql("CREATE TABLE t (id INT) TBLPROPERTIES (upriver.restoreUsers = '" + Context::user() +
          "'); DROP TABLE t");
  const Session reader = box.NewSession({.read_only = true});
  for (const char* change : {"UNDROP TABLE t", "PURGE TABLE t", "VACUUM DROPPED TABLES"})
    EXPECT_REFUSED(reader.Sql(change), kDenied, "read-only");
  const std::string id = Split(RowsOf(reader.Sql("SHOW TABLES DROPPED")).at(0), '|').at(3);

  box.Sql("CREATE TABLE theirs (id INT) TBLPROPERTIES (upriver.restoreUsers = 'someone-else')");
  fs::remove_all(box.PathOf(".dropped/" + id));
  fs::rename(box.PathOf("theirs"), box.PathOf(".dropped/" + id));
  for (const char* change : {"UNDROP TABLE t", "PURGE TABLE t"})
    EXPECT_REFUSED(box.Sql(change), kDenied, "someone-else");
}

TEST(Undrop, PassesOverADamagedRecordAndRefusesALaterFormat) {
  Sandbox box;
  box.Sql("CREATE TABLE t (id INT); DROP TABLE t");
  WriteFile(box.PathOf(".dropped/0.json"), R"({"formatVersion":1,"id)");
  EXPECT_THAT(box.Sql("SHOW TABLES DROPPED"), SizeIs(1));
  EXPECT_THAT(box.TakeNotices(), HasSubstr("0.json of a dropped table is damaged"));
  WriteFile(box.PathOf(".dropped/0.json"), R"({"formatVersion":2})");
  EXPECT_REFUSED(box.Sql("UNDROP TABLE t"), kUnsupported, "later upriver");
}

}  // namespace
}  // namespace upriver
