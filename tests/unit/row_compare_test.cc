#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/json/from_string.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "base/status.h"
#include "base/value_text.h"
#include "compare/row_codec.h"
#include "compare/run_matcher.h"
#include "protocol/arrow_types.h"
#include "support/sandbox.h"

namespace upriver {
namespace {

std::vector<std::string> Encoded(const RowCodec& codec, const ArrayPtr& column) {
  const auto rows = std::static_pointer_cast<arrow::BinaryArray>(
      codec.Encode(*arrow::RecordBatch::Make(ToArrowSchema(codec.schema()), column->length(), {column})));
  std::vector<std::string> strings;
  for (std::int64_t row = 0; row < rows->length(); ++row) strings.push_back(rows->GetString(row));
  return strings;
}

/// The values are all different, and given in ascending order.
void ExpectFaithful(const Type& type, const std::string& json) {
  SCOPED_TRACE(TypeName(type));
  const RowCodec codec(Type::Struct({{"c", type}}), {});
  const ArrayPtr values = Unwrap(arrow::json::ArrayFromJSONString(ToArrow(type), json));
  const std::vector<std::string> rows = Encoded(codec, values);
  const ArrayPtr decoded = codec.Decode(rows)[0];
  Check(decoded->ValidateFull());
  for (int i = 0; i < values->length(); ++i) {
    EXPECT_EQ(ValueText(*decoded, i, Zone()), ValueText(*values, i, Zone()));
    EXPECT_EQ(codec.Row(rows[i] + "more"), rows[i]);
    EXPECT_EQ(Encoded(codec, values->Slice(i, 1))[0], rows[i]);
    EXPECT_TRUE(i == 0 || rows[i - 1] < rows[i]) << "value " << i;
  }
}

TEST(RowCodec, KeepsEveryValueApartAndInOrder) {
  const Type text{Type::kString};
  const Type number{Type::kInteger};
  ExpectFaithful({Type::kVoid}, "[null]");
  ExpectFaithful({Type::kBoolean}, "[null, false, true]");
  ExpectFaithful({Type::kByte}, "[null, -128, -1, 0, 127]");
  ExpectFaithful({Type::kShort}, "[null, -32768, -1, 0, 256, 32767]");
  ExpectFaithful({Type::kLong}, "[null, -9223372036854775808, 0, 9007199254740992, 9007199254740993]");
  for (const Type::Kind kind : {Type::kFloat, Type::kDouble}) {
    ExpectFaithful({kind}, "[null, -Inf, -1.5, -0.0, 0.0, 1e-40, 2, Inf, NaN]");
  }
  ExpectFaithful({Type::kDecimal, 38, 1}, R"([null, "-9999999999999999999999999999999999999.9", "-0.1", "0.0",
                                              "18446744073709551616.0"])");
  ExpectFaithful({Type::kDate}, "[null, -1, 0, 20000]");
  ExpectFaithful({Type::kTimestamp}, "[null, -1, 0, 1]");
  ExpectFaithful(
      text,
      R"([null, "", "\u0000", "\u0000\u0000", "\u0001", "\u0001\u0001", "\u0002", "a", "a\u0000", "é"])");
  ExpectFaithful(Type::Array(text),
                 R"([null, [], [null], [null, null], [""], ["", ""], ["a", "b"], ["ab"]])");
  ExpectFaithful(Type::Array(Type::Array(number)), "[[], [null], [[]], [[], []], [[0], [1]], [[0, 1]]]");
  ExpectFaithful(Type::Struct({{"a", text}, {"b", text}}),
                 R"([null, [null, null], [null, "x"], ["", "x"], ["x", ""]])");
  ExpectFaithful(Type::Map(text, Type::Array(number)),
                 R"([null, [], [["a", null]], [["a", []], ["b", [1]]], [["b", [1]], ["a", []]]])");
  ExpectFaithful({Type::kVariant}, R"([null, ["m", "1"], ["m", "2"]])");
}

TEST(RowCodec, TakesEveryNanAsTheSame) {
  const RowCodec codec(Type::Struct({{"c", {Type::kDouble}}}), {});
  const auto nan = [&](double value) { return Encoded(codec, Repeat(value, {Type::kDouble}, 1)); };
  EXPECT_EQ(nan(std::nan("")), nan(-std::nan("7")));
}

using Numbers = std::vector<int>;

RunMatcher::Input InBatches(const Numbers& rows, std::size_t size) {
  return [rows, size, at = std::size_t{0}]() mutable -> Batch {
    arrow::BinaryBuilder builder;
    for (; at < rows.size() && builder.length() < std::int64_t(size); ++at)
      Check(builder.Append(std::to_string(rows[at])));
    const ArrayPtr array = Unwrap(builder.Finish());
    if (array->length() == 0) return nullptr;
    return arrow::RecordBatch::Make(arrow::schema({arrow::field("row", arrow::binary())}), array->length(),
                                    {array});
  };
}

/// How many rows the matcher leaves, having checked that they differ just as the inputs do.
int Leftovers(const Numbers& before, const Numbers& after, std::int64_t budget_bytes = 1 << 20) {
  std::map<std::string, int> balance;
  for (const int row : before) --balance[std::to_string(row)];
  for (const int row : after) ++balance[std::to_string(row)];
  int count = 0;
  RunMatcher matcher(InBatches(before, 1000), InBatches(after, 700), budget_bytes);
  const auto leftover = [&](int side, std::string_view row) {
    ++count;
    balance[std::string(row)] += side == 0 ? 1 : -1;
  };
  while (matcher.Step(leftover)) {
  }
  EXPECT_TRUE(std::ranges::all_of(balance, [](const auto& entry) { return entry.second == 0; }));
  return count;
}

TEST(RunMatcher, CancelsCopiedRunsAndNeverMore) {
  std::mt19937 random(1);
  Numbers before(10'000);
  std::iota(before.begin(), before.end(), 0);
  Numbers updated = before;
  for (std::size_t i = 50; i < updated.size(); i += 100) updated[i] = -1;
  EXPECT_LT(Leftovers(before, updated), 400);

  Numbers thinned = updated;
  std::erase(thinned, -1);
  EXPECT_LT(Leftovers(before, thinned), 400);

  Numbers reordered = before;
  std::ranges::rotate(reordered, reordered.begin() + 4000);
  EXPECT_LT(Leftovers(before, reordered), 400);
  Leftovers(before, reordered, 10'000);

  std::ranges::shuffle(reordered, random);
  Leftovers(before, reordered);
  for (Numbers* rows : {&before, &reordered}) {
    for (int& row : *rows) row = static_cast<int>(random() % 3);
  }
  Leftovers(before, reordered);
}

}  // namespace
}  // namespace upriver
