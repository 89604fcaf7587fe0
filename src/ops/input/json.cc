#include "ops/input/json.h"

#include <arrow/array/builder_nested.h>
#include <simdjson.h>

#include "base/status.h"
#include "base/text.h"
#include "protocol/arrow_types.h"

// Numbers are taken as the text that was written, so no digit is lost on the way to a decimal.

namespace upriver::input {
namespace {

using Json = simdjson::ondemand::value;
using JsonType = simdjson::ondemand::json_type;

constexpr int kDeepest = 100;
constexpr std::size_t kMostMembers = 10'000;
constexpr const char* kLayoutHint = "a JSON file is an array of objects, or objects one after another";

/// The length of the object or array that `text` starts with.
std::size_t LengthOfNested(std::string_view text, const Place& place) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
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
  thread_local simdjson::ondemand::parser parser;
  thread_local std::string padded;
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
      Refuse(place(), Format("its objects have over {} different keys", kMostMembers),
             "create the table first, with a MAP column for keys that are data");
    }
    Observe(*column.parts()[index], member.value(), place);
    next = index + 1;
  }
}

void Append(TextColumn& column, arrow::ArrayBuilder& builder, Json value, const Place& place);

void AppendMembers(TextColumn& column, arrow::StructBuilder& builder, Json value, const Place& place) {
  Check(builder.Append());
  std::size_t next = 0;
  for (auto member : value.get_object()) {
    const std::string_view name = member.unescaped_key();
    const std::size_t index = column.Member(name, next);
    if (std::cmp_greater_equal(index, builder.num_fields()))
      Refuse(place(), "the file has changed", "try again");
    arrow::ArrayBuilder& part = *builder.field_builder(static_cast<int>(index));
    if (part.length() == builder.length()) {
      Refuse(place(), Format("the key '{}' comes twice", name), "keys must differ in more than letter case");
    }
    Append(*column.parts()[index], part, member.value(), place);
    next = index + 1;
  }
  for (int i = 0; i < builder.num_fields(); ++i) {
    if (builder.field_builder(i)->length() < builder.length()) Check(builder.field_builder(i)->AppendNull());
  }
}

void Append(TextColumn& column, arrow::ArrayBuilder& builder, Json value, const Place& place) {
  const JsonType type = value.type();
  const Type::Kind kind = column.field().type.kind;
  if (type == JsonType::string) return column.Append(builder, value.get_string().value(), place);
  if (type != JsonType::object && type != JsonType::array) {
    const std::string_view text = Literal(value);
    return text == "null" ? Check(builder.AppendNull()) : column.Append(builder, text, place);
  }
  if (kind == Type::kString) return column.Append(builder, Trim(value.raw_json().value()), place);
  if (kind == Type::kStruct)
    return AppendMembers(column, static_cast<arrow::StructBuilder&>(builder), value, place);
  if (kind == Type::kArray) {
    auto& list = static_cast<arrow::ListBuilder&>(builder);
    Check(list.Append());
    for (auto element : value.get_array())
      Append(*column.parts()[0], *list.value_builder(), element.value(), place);
    return;
  }
  auto& map = static_cast<arrow::MapBuilder&>(builder);
  Check(map.Append());
  for (auto member : value.get_object()) {
    column.parts()[0]->Append(*map.key_builder(), member.unescaped_key().value(), place);
    if (map.key_builder()->null_count() > 0) Refuse(place(), "a key of a map is NULL", "correct the file");
    Append(*column.parts()[1], *map.item_builder(), member.value(), place);
  }
}

}  // namespace

void ObserveJson(TextColumn& column, std::string_view json, const Place& place) {
  LengthOfNested(json, place);
  Parse(json, place, [&](Json value) { Observe(column, value, place); });
}

void AppendJson(TextColumn& column, arrow::ArrayBuilder& builder, std::string_view json, const Place& place) {
  Parse(json, place, [&](Json value) { Append(column, builder, value, place); });
}

std::function<Stream()> SurveyJson(const ContextPtr& context, const Bytes& bytes,
                                   const std::shared_ptr<TextColumn>& columns) {
  constexpr std::int64_t kBatchBytes = 4 << 20;
  Rows rows(bytes);
  const Place place = rows.place();
  ProgressMeter meter(context, "Checking " + bytes.name, bytes.buffer->size());
  std::int64_t unreported = 0;
  for (std::string_view row; !(row = rows.Next()).empty();) {
    Parse(row, place, [&](Json value) { Observe(*columns, value, place); });
    unreported += std::ssize(row);
    if (unreported > kBatchBytes) meter.Advance(std::exchange(unreported, 0));
  }
  return [=] {
    const Type& type = columns->field().type;
    const std::shared_ptr<arrow::ArrayBuilder> builder = Unwrap(arrow::MakeBuilder(ToArrow(type)));
    return MakeStream(ToArrowSchema(type), [=, again = std::make_shared<Rows>(bytes)]() -> Batch {
      const Place at = again->place();
      std::string_view row;
      for (std::int64_t size = 0; size < kBatchBytes && !(row = again->Next()).empty();) {
        AppendJson(*columns, *builder, row, at);
        size += std::ssize(row) + builder->num_children();
      }
      if (builder->length() == 0) return nullptr;
      return Unwrap(arrow::RecordBatch::FromStructArray(Unwrap(builder->Finish())));
    });
  };
}

}  // namespace upriver::input
