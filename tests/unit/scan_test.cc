#include <arrow/array/array_base.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <filesystem>

#include "base/status.h"
#include "base/text.h"
#include "distributed/scan_task.h"
#include "protocol/arrow_types.h"
#include "protocol/deletion_vector.h"
#include "scan/file_reader.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using ::testing::ElementsAre;

const Type kLong{Type::kLong};
const Type kOneLong = Type::Struct({{"id", kLong}});

Batch LongRow(const Type& schema, const std::vector<std::optional<std::int64_t>>& values) {
  arrow::ArrayVector columns;
  for (const auto& value : values)
    columns.push_back(Repeat(value ? std::optional<Value>(Int128{*value}) : std::nullopt, kLong, 1));
  return arrow::RecordBatch::Make(ToArrowSchema(schema), 1, columns);
}

Predicate IdIs(Predicate::Op op, std::int64_t id) {
  return {.op = op, .column = {"id"}, .value = Int128{id}};
}
RowSet Positions(const std::vector<std::int64_t>& rows) { return RowSet(rows); }

/// A table (id, part), partitioned by part, whose files have row groups of two rows.
class ScanTest : public ::testing::Test {
 protected:
  /// `id` counts up from `first`. The hidden column `kept` is 1000 + id where id is odd.
  DataFile NewFile(std::int64_t first, std::int64_t count, const std::string& part) {
    const Type schema = Type::Struct({{"id", kLong}, {"kept", kLong}});
    std::vector<Batch> rows;
    for (std::int64_t id = first; id < first + count; ++id)
      rows.push_back(LongRow(schema, {id, id % 2 == 1 ? std::optional(1000 + id) : std::nullopt}));
    const std::string name = Format("{}.parquet", first);
    const std::string path = JoinLocation(log_.root(), name);
    std::filesystem::create_directories(log_.root());
    Check(parquet::arrow::WriteTable(*Unwrap(arrow::Table::FromRecordBatches(rows)),
                                     arrow::default_memory_pool(),
                                     Unwrap(arrow::io::FileOutputStream::Open(path)), 2));
    return {.path = name,
            .partition_values = {{"part", part}},
            .size_bytes = static_cast<std::int64_t>(std::filesystem::file_size(path)),
            .stats = Format(R"({{"numRecords":{},"minValues":{{"id":{}}},"maxValues":{{"id":{}}}}})", count,
                            first, first + count - 1)};
  }

  DataFile Hide(DataFile file, const std::vector<std::int64_t>& rows) {
    DeletionVectorFile vectors;
    file.deletion_vector = vectors.Add(Positions(rows));
    log_.store().Put(DeletionVectorLocation(log_.root(), *file.deletion_vector).value(), vectors.bytes());
    return file;
  }

  StatePtr Commit(std::vector<DataFile> adds) {
    const Type schema = Type::Struct({{"id", kLong}, {"part", {Type::kString}}});
    log_.store().Put(log_.log().CommitLocation(versions_++),
                     ActionsJson({.protocol = Protocol{3, 7, {"deletionVectors"}, {"deletionVectors"}},
                                  .metadata = Metadata{.id = "t",
                                                       .schema_json = SchemaJson(schema),
                                                       .partition_columns = {"part"},
                                                       .properties = {{kRowIdColumn, "kept"}}},
                                  .adds = std::move(adds)}));
    return log_.Latest();
  }

  Rows Read(const SourcePtr& source, const std::vector<int>& columns, const Predicate& predicate = {}) {
    return RowsOf(ReadSource(context_, source, columns, predicate));
  }

  Sandbox sandbox_;
  ContextPtr context_ = sandbox_.NewContext({.threads = 3});
  std::shared_ptr<HookedStore> store_ = sandbox_.NewStore();
  TableHandle log_{context_, store_, sandbox_.PathOf("t")};
  Version versions_ = 0;
};

TEST_F(ScanTest, GivesRowsInOrderWithPartitionValuesAndWithoutHiddenRows) {
  const auto source = TableSource(log_, Commit({Hide(NewFile(0, 5, "a"), {1, 2, 3}), NewFile(5, 2, "")}));
  EXPECT_THAT(Read(source, {1, 0, 0}), ElementsAre("a|0|0", "a|4|4", "null|5|5", "null|6|6"));
  EXPECT_EQ(Read(source, {}).size(), 4);
}

TEST_F(ScanTest, SkipsFilesAndRowGroups) {
  const auto source = TableSource(log_, Commit({NewFile(0, 6, "a"), NewFile(6, 6, "b")}));
  std::atomic<int> opened = 0;
  store_->before = [&](const StoreCall& call) { opened += call.method == "Open"; };
  EXPECT_THAT(Read(source, {0}, IdIs(Predicate::kEqual, 9)), ElementsAre("8", "9"));
  EXPECT_EQ(opened, 1);
  const Predicate in_b{.op = Predicate::kEqual, .column = {"part"}, .value = "b"};
  EXPECT_THAT(Read(source, {0}, Predicate::Or({IdIs(Predicate::kLess, 1), in_b})),
              ElementsAre("0", "1", "6", "7", "8", "9", "10", "11"));
}

TEST_F(ScanTest, PositionsAndRowIdsSurviveSkippingAndHiding) {
  DataFile file = Hide(NewFile(10, 6, "a"), {2});
  file.base_row_id = 100;
  file.default_row_commit_version = 7;
  const ScanShape shape{Commit({})->shared_definition(), {}, {{"label", {Type::kString}}}, true, true};
  const auto source = FilesSource(log_, 0, shape, {{NewFile(0, 1, "a"), {}, {"x"}}, {file, {}, {"y"}}});
  EXPECT_THAT(Read(source, AllColumns(source->schema()), IdIs(Predicate::kGreater, 11)),
              ElementsAre("13|a|y|1013|7|1|3", "14|a|y|104|7|1|4", "15|a|y|1015|7|1|5"));
}

TEST_F(ScanTest, ChosenRowsAreReadThoughHiddenAndOutsideTheStatistics) {
  DataFile file = Hide(NewFile(0, 6, "a"), {5});
  file.stats = R"({"numRecords":6,"minValues":{"id":0},"maxValues":{"id":4},"tightBounds":true})";
  const auto source = FilesSource(log_, 0, {Commit({})->shared_definition()}, {{file, Positions({5})}});
  EXPECT_THAT(Read(source, {0}, IdIs(Predicate::kEqual, 5)), ElementsAre("5"));
}

TEST_F(ScanTest, PiecesOfAFileHoldEachRowOnce) {
  const auto file = std::make_shared<FileRead>(Hide(NewFile(0, 7, "a"), {4}));
  const auto reader = std::make_shared<FileReader>(log_, 0, ScanShape{Commit({})->shared_definition()},
                                                   std::vector{0}, Predicate());
  for (int count = 1; count < 7; ++count) {
    Rows rows;
    for (int index = 0; index < count; ++index)
      std::ranges::copy(RowsOf(reader->Read(file, 0, {index, count})), std::back_inserter(rows));
    EXPECT_THAT(rows, ElementsAre("0", "1", "2", "3", "5", "6")) << count;
  }
}

TEST_F(ScanTest, TasksAreReadWithoutTheLog) {
  const auto state = Commit({NewFile(0, 2, "a"), Hide(NewFile(2, 3, "b"), {0})});
  const auto tasks = PlanScanTasks(log_, state, {1, 0}, IdIs(Predicate::kGreater, 1));
  std::filesystem::remove_all(log_.log().Locate(""));
  ASSERT_EQ(tasks.size(), 1);
  EXPECT_THAT(RowsOf(ReadScanTask(context_, store_, tasks[0])), ElementsAre("b|3", "b|4"));
  EXPECT_REFUSED(ReadScanTask(context_, store_, "{}"), kInvalidArgument, "not a scan task");
}

TEST_F(ScanTest, AMissingFileIsNamed) {
  Commit({NewFile(0, 2, "a"), NewFile(2, 2, "a")});
  const auto latest = Commit({});
  std::filesystem::remove(log_.root() + "/2.parquet");
  EXPECT_REFUSED(Read(TableSource(log_, latest), {0}), kVersionUnavailable, "2.parquet");
  EXPECT_REFUSED(TableSource(log_, log_.At(0))->Plan({0}, {}), kVersionUnavailable, "2.parquet");
}

TEST_F(ScanTest, ADeletionVectorPastTheEndIsDamage) {
  EXPECT_REFUSED(Read(TableSource(log_, Commit({Hide(NewFile(0, 2, "a"), {2})})), {0}), kCorrupt,
                 "past its 2 rows");
}

TEST_F(ScanTest, StringsOfFewValuesReadTheSameAsDictionaries) {
  sandbox_.Sql(
      "CREATE TABLE few TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT id, "
      "nullif(repeat('ab', int(id % 9)), 'ab') AS s, CAST(NULL AS STRING) AS none FROM range(40000);"
      "DELETE FROM few WHERE id % 5 = 0");
  const TableHandle few(context_, store_, sandbox_.session().Open("few").location());
  const auto source = TableSource(few, few.Latest());
  const Batch encoded = Next(source->PlanEncoded({1}, {})[0]());
  EXPECT_EQ(encoded->column(0)->type_id(), arrow::Type::DICTIONARY);
  EXPECT_EQ(Next(source->Plan({1}, {})[0]())->column(0)->type_id(), arrow::Type::STRING);
  const Rows expected = sandbox_.Sql(
      "SELECT id, nullif(repeat('ab', int(id % 9)), 'ab'), NULL FROM range(40000) WHERE id % 5 > 0");
  EXPECT_EQ(sandbox_.Sql("SELECT * FROM few"), expected);
  EXPECT_EQ(SortedRowsOf(ReadSource(context_, source, {0, 1, 2})), expected);
}

/// Parts of batches of one row, which count up through all of them.
class Counting : public Source {
 public:
  static constexpr int kParts = 20;
  static constexpr int kBatches = 50;

  const Type& schema() const override { return kOneLong; }
  std::int64_t EstimatedRows() const override { return 0; }
  std::vector<Part> Plan(const std::vector<int>&, const Predicate&) const override {
    std::vector<Part> parts(kParts);
    for (int part = 0; part < kParts; ++part) {
      parts[part] = [this, part] {
        return MakeStream(ToArrowSchema(kOneLong), [this, part, at = 0]() mutable -> Batch {
          if (at == kBatches) return nullptr;
          const int id = part * kBatches + at++;
          if (id == fail_at) throw Error(ErrorCode::kStorage, "the disk broke");
          ++made;
          return LongRow(kOneLong, {id});
        });
      };
    }
    return parts;
  }

  int fail_at = -1;
  mutable std::atomic<int> made = 0;
};

TEST_F(ScanTest, ReadingAheadKeepsOrderWithinItsMemoryAndFailsInTurn) {
  const auto source = std::make_shared<Counting>();
  source->fail_at = 777;
  const Stream rows =
      ReadSource(sandbox_.NewContext({.threads = 4, .memory_limit_bytes = 8 * 80}), source, {0});
  for (int id = 0; id < source->fail_at; ++id) {
    ASSERT_THAT(RowsOf(StreamOf(rows->schema(), {Next(rows)})), ElementsAre(std::to_string(id)));
    ASSERT_LT(source->made - id, 30);
  }
  EXPECT_REFUSED(Next(rows), kStorage, "the disk broke");
}

}  // namespace
}  // namespace upriver
