#include <arrow/type.h>

#include <filesystem>

#include "base/text.h"
#include "engine/queries.h"
#include "protocol/arrow_types.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

using ::testing::ElementsAre;

class EngineTest : public ::testing::Test {
 protected:
  Queries With(Options options) {
    const ContextPtr context = sandbox_.NewContext(std::move(options));
    return {MakeEngine(context), context};
  }

  /// The rows of a query as a source, in batches that start within their buffers.
  SourcePtr SourceOf(const std::string& query) {
    const Batch all = Collect(queries_.Run(query));
    std::vector<Batch> batches;
    for (std::int64_t at = 0; at < all->num_rows(); at += 2051) batches.push_back(all->Slice(at, 2051));
    return BatchesSource(FromArrowSchema(*all->schema()), batches);
  }

  Sandbox sandbox_;
  Queries queries_ = With({.threads = 3});
};

/// Another source, with a hook before each part.
class Watched : public Source {
 public:
  Watched(SourcePtr inner, std::function<void(const std::vector<int>&)> hook)
      : inner_(std::move(inner)), hook_(std::move(hook)) {}
  const Type& schema() const override { return inner_->schema(); }
  std::int64_t EstimatedRows() const override { return inner_->EstimatedRows(); }
  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const override {
    std::vector<Part> parts = inner_->Plan(columns, predicate);
    for (Part& part : parts) {
      part = [this, columns, part] {
        hook_(columns);
        return part();
      };
    }
    return parts;
  }

 private:
  SourcePtr inner_;
  std::function<void(const std::vector<int>&)> hook_;
};

TEST_F(EngineTest, EveryTypeComesBackAsItWentIn) {
  std::vector<std::string> columns;
  for (const char* value :
       {"i % 3 = 0",
        "(i % 99)::TINYINT",
        "i::SMALLINT",
        "i::INT",
        "i",
        "i::FLOAT",
        "i / 7",
        "(-i / 99)::DECIMAL(4,1)",
        "(-i / 9)::DECIMAL(9,2)",
        "(-i / 9)::DECIMAL(18,9)",
        "(-i / 9)::DECIMAL(38,30)",
        "repeat('é', i % 4) || repeat('x', i % 11)",
        "encode(repeat('y', i % 17))",
        "DATE '1969-01-01' + i::INT",
        "to_timestamp(i)",
        "make_timestamp(i)",
        "range(i % 5)",
        "[[i::VARCHAR, NULL], NULL, []]",
        "{'a': nullif(i % 4, 0), 'b': CASE WHEN i % 5 > 0 THEN {'c': [repeat('z', i % 20)]} END}",
        "MAP {'k' || i: {'v': i}, 'other': NULL}"}) {
    columns.push_back(
        Format("CASE WHEN i % 7 <> {} THEN {} END AS c{}", columns.size() % 7, value, columns.size()));
  }
  const std::string query = Format("SELECT {} FROM range(4500) AS t(i)", Join(columns));
  const SourcePtr source = SourceOf(query);
  const std::string relation = queries_.Bind(source);
  EXPECT_EQ(queries_.Number(Format("SELECT count(*) FROM (FROM {} EXCEPT ALL {})", relation, query)), 0);
  const Batch back = Collect(queries_.Run("FROM " + relation));
  EXPECT_TRUE(back->schema()->Equals(ToArrowSchema(source->schema())));
  EXPECT_TRUE(back->Equals(*Collect(queries_.Run(query))));
  EXPECT_EQ(queries_.Number("SELECT count(c18.b.c) FROM " + relation),
            queries_.Number(Format("SELECT count(c18.b.c) FROM ({})", query)));
}

TEST_F(EngineTest, ScansHaveTheTypesThatTheDialectSpells) {
  Type schema{Type::kStruct};
  for (int kind = Type::kBoolean; kind <= Type::kVariant; ++kind) {
    const Type type{static_cast<Type::Kind>(kind), kind == Type::kDecimal ? 10 : 0};
    schema.fields.push_back({Format("c{}", kind), Type::Map({Type::kString}, Type::Array(type))});
  }
  const std::string relation = queries_.Bind(BatchesSource(schema, {}));
  EXPECT_TRUE(SameShape(queries_.Describe("FROM " + relation), schema));
  const auto describe = queries_.translate_options().describe;
  for (const Field& field : schema.fields) {
    EXPECT_EQ(describe(Format("SELECT {} FROM {}", field.name, relation))[0].type,
              describe(Format("SELECT NULL::{}", DuckDbType(field.type)))[0].type);
  }
}

TEST_F(EngineTest, AVariantKeepsItsTwoHalvesApart) {
  const SourcePtr source = SourceOf("SELECT {'value': 'v'::BLOB, 'metadata': 'm'::BLOB} AS v");
  EXPECT_EQ(source->schema().fields[0].type.kind, Type::kVariant);
  EXPECT_THAT(
      RowsOf(queries_.Run("SELECT decode(v.value), decode(v.metadata) FROM " + queries_.Bind(source))),
      ElementsAre("v|m"));
}

TEST_F(EngineTest, AVoidColumnIsNullAndStaysVoid) {
  const Type schema = Type::Struct(
      {{"n", {Type::kVoid}}, {"s", Type::Struct({{"v", {Type::kVoid}}})}, {"i", {Type::kInteger}}});
  arrow::ArrayVector columns;
  for (const Field& field : schema.fields) columns.push_back(Repeat({}, field.type, 2));
  const std::string relation =
      queries_.Bind(BatchesSource(schema, {arrow::RecordBatch::Make(ToArrowSchema(schema), 2, columns)}));
  EXPECT_THAT(RowsOf(queries_.Run("SELECT count(n), count(s.v), count(*) FROM " + relation)),
              ElementsAre("0|0|2"));
  EXPECT_EQ(TypeName(queries_.Describe("FROM " + relation)), TypeName(schema));
  EXPECT_TRUE(Collect(queries_.Run("FROM " + relation))->schema()->Equals(ToArrowSchema(schema)));
}

TEST_F(EngineTest, ReadsOnlyTheColumnsNeeded) {
  std::vector<int> asked;
  const std::string relation =
      queries_.Bind(std::make_shared<Watched>(SourceOf("SELECT 'a' AS a, 2 AS b, 3 AS c"),
                                              [&](const std::vector<int>& columns) { asked = columns; }));
  EXPECT_EQ(queries_.Number("SELECT sum(c) FROM " + relation), 3);
  EXPECT_THAT(asked, ElementsAre(2));
  EXPECT_EQ(queries_.Number("SELECT count(*) FROM " + relation), 1);
  EXPECT_THAT(asked, ElementsAre());
}

TEST_F(EngineTest, KeepsTheOrderOfALongPartThatAnotherThreadTakesOver) {
  const std::string table = queries_.Store(queries_.Run("FROM range(100000) AS t(i)"));
  EXPECT_TRUE(
      Collect(queries_.Run("FROM " + table))->Equals(*Collect(queries_.Run("FROM range(100000) AS t(i)"))));
}

TEST_F(EngineTest, KeepsTheOrderOfManyPartsThroughSeveralOpenResults) {
  const std::string relation = queries_.Bind(SourceOf("FROM range(100000)"));
  const Stream first = queries_.Run("FROM " + relation);
  const Stream abandoned = queries_.Run("FROM " + relation);
  const std::string stored = queries_.Store(queries_.Run("FROM " + relation));
  const Batch expected = Collect(queries_.Run("FROM range(100000)"));
  EXPECT_TRUE(Collect(queries_.Run("FROM " + stored))->Equals(*expected));
  EXPECT_TRUE(Collect(first)->Equals(*expected));
}

TEST_F(EngineTest, RelationsLastAsLongAsAStreamNeedsThem) {
  const ContextPtr context = sandbox_.NewContext();
  const EnginePtr engine = MakeEngine(context);
  std::string table;
  Stream rows;
  {
    const Queries queries(engine, context);
    table = queries.Materialize("SELECT 1");
    rows = queries.Run("FROM " + table);
  }
  const Queries other(engine, context);
  EXPECT_EQ(other.Number("FROM " + table), 1);
  EXPECT_THAT(RowsOf(rows), ElementsAre("1"));
  EXPECT_REFUSED(other.Run("FROM " + table), kSql, "");
}

TEST_F(EngineTest, FailuresKeepTheirCauseEvenLateInAResult) {
  std::atomic<int> parts = 0;
  const auto failing = std::make_shared<Watched>(SourceOf("FROM range(900000)"), [&](const auto&) {
    if (++parts > 400) throw Error(ErrorCode::kStorage, "the disk broke", "mend it");
  });
  EXPECT_REFUSED(Drain(queries_.Run("FROM " + queries_.Bind(failing))), kStorage, "mend it");
  EXPECT_REFUSED(Drain(queries_.Run("SELECT if(i < 800000, i, error('late')) FROM range(900000) t(i)")), kSql,
                 "late");
  EXPECT_REFUSED(queries_.Run("SELECT nothing_here"), kSql, "nothing_here");
}

TEST_F(EngineTest, CancellingStopsAQueryThatReadsNoSource) {
  std::atomic<int> polls = 0;
  const Queries queries = With({.cancelled = [&] { return ++polls > 3; }});
  EXPECT_REFUSED(queries.Number("SELECT sum(hash(i)) FROM range(1000000000000) t(i)"), kCancelled,
                 "cancelled");
}

TEST_F(EngineTest, EachContextHasItsTimeZone) {
  const EnginePtr engine = MakeEngine(sandbox_.NewContext());
  for (const auto& [zone, seconds] : {std::pair("Asia/Tokyo", -9 * 3600), {"-02:30", 9000}, {"UTC", 0}}) {
    const Queries queries(engine, sandbox_.NewContext({.timezone = zone}));
    EXPECT_EQ(queries.Number("SELECT epoch(TIMESTAMPTZ '1970-01-01 00:00:00')"), seconds) << zone;
  }
}

TEST_F(EngineTest, SpillsToAPrivateFolderAndRemovesIt) {
  namespace fs = std::filesystem;
  fs::path folder;
  {
    const Queries queries = With({.threads = 1, .memory_limit_bytes = 16 << 20});
    folder = RowsOf(queries.Run("SELECT current_setting('temp_directory')")).at(0);
    const std::string table = queries.Materialize("SELECT hash(i) FROM range(4000000) t(i)");
    EXPECT_EQ(fs::status(folder).permissions(), fs::perms::owner_all);
    EXPECT_GT(queries.Number("SELECT count(*) FROM duckdb_temporary_files()"), 0);
    EXPECT_EQ(queries.Number("SELECT count(*) FROM " + table), 4000000);
    EXPECT_REFUSED(queries.Number("SELECT len(list(i)) FROM range(40000000) t(i)"), kSql, "--memory-limit");
  }
  EXPECT_FALSE(fs::exists(folder));
}

TEST_F(EngineTest, AFullDiskIsNamedAndMeasuredAgain) {
  const Queries queries = With({.threads = 1, .memory_limit_bytes = 16 << 20});
  const std::string large = "SELECT hash(i) FROM range(4000000) t(i)";
  // DuckDB sets this from the free space of the disk.
  Drain(queries.Run("SET max_temp_directory_size = '1MB'"));
  EXPECT_REFUSED(queries.Materialize(large), kStorage, "its disk is full");
  EXPECT_EQ(queries.Number("SELECT count(*) FROM " + queries.Materialize(large)), 4000000);
}

TEST_F(EngineTest, FetchesNoExtension) {
  EXPECT_EQ(queries_.Number("SELECT current_setting('autoinstall_known_extensions') OR "
                            "current_setting('autoload_known_extensions')"),
            0);
}

}  // namespace
}  // namespace upriver
