#include "input/json.h"

#include <arrow/array/builder_nested.h>
#include <simdjson.h>

#include <cmath>
#include <set>

#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"

// Numbers are taken as the text that was written, so no digit is lost on the way to a decimal.

namespace upriver::input {
namespace {

using Json = simdjson::ondemand::value;
using JsonType = simdjson::ondemand::json_type;

constexpr std::int64_t kJsonBatchBytes = 4 << 20;
constexpr int kDeepest = 100;
constexpr std::size_t kMostMembers = 10'000;
/// In one row. Objects store the keys that they lack too, so a short text can stand for very many values.
constexpr std::int64_t kMostValues = 100'000'000;
constexpr const char* kMapHint = "create the table first, with a MAP column for keys that are data";
constexpr const char* kLayoutHint = "a JSON file is an array of objects, or objects one after another";

/// The length of the object or array that `text` starts with.
std::size_t LengthOfNested(std::string_view text, const Place& place) {
  int depth = 0;
  bool in_string = false;
  const std::size_t end = std::min(text.size(), kLongestRowBytes);
  for (std::size_t i = 0; i < end; ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == '{' || c == '[') {
      if (++depth > kDeepest) Refuse(place(), Format("it nests over {} deep", kDeepest), "flatten it");
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  if (end < text.size()) {
    Refuse(place(), "the row is over the limit of " + FormatBytes(kLongestRowBytes),
           "give each record as an object of its own, and look for a missing quote or bracket");
  }
  Refuse(place(), "the JSON that starts here never ends", "look for a missing quote or bracket");
}

/// Finds each row's text, so that a file of any size is parsed a row at a time.
class Rows {
 public:
  explicit Rows(Bytes bytes) : bytes_(std::move(bytes)), rest_(bytes_.view()), start_(rest_.data()) {
    in_array_ = Take('[');
  }

  /// Empty at the end.
  std::string_view Next() {
    Take(',');
    if (in_array_ && Take(']')) in_array_ = Take('[');
    SkipSpaces();
    start_ = rest_.data();
    if (rest_.empty() && in_array_) Refuse(place()(), "the array never ends", "the file may be cut short");
    if (rest_.empty()) return {};
    if (!rest_.starts_with('{')) Refuse(place()(), "this is not a JSON object", kLayoutHint);
    rest_.remove_prefix(LengthOfNested(rest_, place()));
    return {start_, rest_.data()};
  }

  Place place() const {
    return [this] { return bytes_.PlaceOf(start_); };
  }

 private:
  void SkipSpaces() { rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(" \t\r\n"))); }

  bool Take(char c) {
    SkipSpaces();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  Bytes bytes_;
  std::string_view rest_;
  const char* start_;
  bool in_array_ = false;
};

template <typename Visit>
void Parse(std::string_view json, const Place& place, const Visit& visit) {
  struct Buffers {
    simdjson::ondemand::parser parser;
    std::string padded;
  };
  // They are kept from row to row, but those of a huge row must not stay for the life of the thread.
  thread_local Buffers kept;
  Buffers temporary;
  auto& [parser, padded] = std::ssize(json) <= kJsonBatchBytes ? kept : temporary;
  padded.reserve(json.size() + simdjson::SIMDJSON_PADDING);
  padded = json;
  try {
    simdjson::ondemand::document document = parser.iterate(padded.data(), json.size(), padded.capacity());
    visit(document.get_value().value());
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
  } catch (const simdjson::simdjson_error& error) {
    const std::string_view cause = error.what();
    Refuse(place(), Format("this is not valid JSON:{}", cause.substr(cause.find(':') + 1)),
           "correct the file");
  }
}

/// A number, true, false or null. Python writes NaN and Infinity bare.
std::string_view Literal(Json& value) {
  const std::string_view text = Trim(value.raw_json().value());
  std::string plain;
  if (text == "true" || text == "false" || text == "null" || Respell(text, kPoint, {}, plain)) return text;
  throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
}

void Observe(TextColumn& column, Json value, const Place& place) {
  const JsonType type = value.type();
  if (type == JsonType::string) return column.Observe(value.get_string().value(), Origin::kJsonString, place);
  if (type != JsonType::object && type != JsonType::array) {
    const std::string_view text = Literal(value);
    if (text != "null") column.Observe(text, Origin::kJsonLiteral, place);
    return;
  }
  if (!column.ObserveNested(type == JsonType::array ? Type::kArray : Type::kStruct, place)) return;
  if (type == JsonType::array) {
    for (auto element : value.get_array()) Observe(*column.parts()[0], element.value(), place);
    return;
  }
  std::size_t next = 0;
  for (auto member : value.get_object()) {
    const std::string_view name = member.unescaped_key();
    const bool is_map = column.field().type.kind == Type::kMap;
    if (is_map) column.parts()[0]->Observe(name, Origin::kJsonString, place);
    const std::size_t index = is_map ? 1 : column.Member(name, next);
    if (index >= kMostMembers) {
      Refuse(place(), Format("its objects have over {} different keys", kMostMembers), kMapHint);
    }
    Observe(*column.parts()[index], member.value(), place);
    next = index + 1;
  }
}

/// Counts the values that the objects of one row will take, before they are stored.
struct RowTally {
  void Add(std::size_t count, const TextColumn& column) {
    values += static_cast<std::int64_t>(count) * column.width();
    if (values <= kMostValues) return;
    Refuse(place(), Format("with the keys that its objects lack, the row has over {} values", kMostValues),
           kMapHint);
  }

  const Place& place;
  std::int64_t values = 0;
};

void Append(TextColumn& column, arrow::ArrayBuilder& builder, Json value, RowTally& row);

void AppendMembers(TextColumn& column, arrow::StructBuilder& builder, Json value, RowTally& row) {
  Check(builder.Append());
  std::size_t next = 0;
  for (auto member : value.get_object()) {
    const std::string_view name = member.unescaped_key();
    const std::size_t index = column.Member(name, next);
    if (std::cmp_greater_equal(index, builder.num_fields()))
      Refuse(row.place(), "the file has changed", "try again");
    arrow::ArrayBuilder& part = *builder.field_builder(static_cast<int>(index));
    if (part.length() == builder.length()) {
      Refuse(row.place(), Format("the key '{}' comes twice", name),
             "keys must differ in more than letter case");
    }
    Append(*column.parts()[index], part, member.value(), row);
    next = index + 1;
  }
  for (int i = 0; i < builder.num_fields(); ++i) {
    if (builder.field_builder(i)->length() < builder.length()) Check(builder.field_builder(i)->AppendNull());
  }
}

void Append(TextColumn& column, arrow::ArrayBuilder& builder, Json value, RowTally& row) {
  const JsonType type = value.type();
  const Type::Kind kind = column.field().type.kind;
  if (type == JsonType::string) return column.Append(builder, value.get_string().value(), row.place);
  if (type != JsonType::object && type != JsonType::array) {
    const std::string_view text = Literal(value);
    if (text == "null") return Check(builder.AppendNull());
    return column.Append(builder, text, row.place);
  }
  if (kind == Type::kString) return column.Append(builder, Trim(value.raw_json().value()), row.place);
  if (kind == Type::kStruct)
    return AppendMembers(column, static_cast<arrow::StructBuilder&>(builder), value, row);
  if (kind == Type::kArray) {
    auto& list = static_cast<arrow::ListBuilder&>(builder);
    Check(list.Append());
    TextColumn& elements = *column.parts()[0];
    simdjson::ondemand::array array = value.get_array();
    if (elements.width() > 1) row.Add(array.count_elements(), elements);
    for (auto element : array) Append(elements, *list.value_builder(), element.value(), row);
    return;
  }
  auto& map = static_cast<arrow::MapBuilder&>(builder);
  Check(map.Append());
  TextColumn& keys = *column.parts()[0];
  std::set<Value> seen;
  for (auto member : value.get_object()) {
    row.Add(1, *column.parts()[1]);
    const std::string_view name = member.unescaped_key();
    const std::optional<Value> key = keys.Convert(name, row.place);
    if (!key) Refuse(row.place(), "a key of a map is NULL", "correct the file");
    // NaN has no order, so it goes by its name.
    const auto* real = std::get_if<double>(&*key);
    if (!seen.insert(real != nullptr && std::isnan(*real) ? Value("NaN") : *key).second) {
      Refuse(row.place(), Format("the key '{}' comes twice in a map", name), "correct the file");
    }
    keys.Append(*map.key_builder(), name, row.place);
    Append(*column.parts()[1], *map.item_builder(), member.value(), row);
  }
}

/// Gives the number of values that its objects took.
std::int64_t AppendRow(TextColumn& column, arrow::ArrayBuilder& builder, std::string_view json,
                       const Place& place) {
  RowTally row{place};
  row.Add(1, column);
  Parse(json, place, [&](Json value) { Append(column, builder, value, row); });
  return row.values;
}

}  // namespace

void ObserveJson(TextColumn& column, std::string_view json, const Place& place) {
  LengthOfNested(json, place);
  Parse(json, place, [&](Json value) { Observe(column, value, place); });
}

void AppendJson(TextColumn& column, arrow::ArrayBuilder& builder, std::string_view json, const Place& place) {
  AppendRow(column, builder, json, place);
}

std::function<Stream()> SurveyJson(const ContextPtr& context, const Bytes& bytes,
                                   const std::shared_ptr<TextColumn>& columns) {
  Rows rows(bytes);
  const Place place = rows.place();
  ProgressMeter meter(*context, "Checking " + bytes.name, bytes.buffer->size());
  std::int64_t unreported = 0;
  for (std::string_view row; !(row = rows.Next()).empty();) {
    Parse(row, place, [&](Json value) { Observe(*columns, value, place); });
    unreported += std::ssize(row);
    if (unreported > kJsonBatchBytes) meter.Advance(std::exchange(unreported, 0));
  }
  return [=] {
    const Type& type = columns->field().type;
    const std::shared_ptr<arrow::ArrayBuilder> builder = Unwrap(arrow::MakeBuilder(ToArrow(type)));
    return MakeStream(ToArrowSchema(type), [=, again = std::make_shared<Rows>(bytes)]() -> Batch {
      const Place at = again->place();
      std::string_view row;
      for (std::int64_t size = 0; size < kJsonBatchBytes && !(row = again->Next()).empty();) {
        size += std::ssize(row) + AppendRow(*columns, *builder, row, at);
      }
      if (builder->length() == 0) return nullptr;
      return Unwrap(arrow::RecordBatch::FromStructArray(Unwrap(builder->Finish())));
    });
  };
}

}  // namespace upriver::input
