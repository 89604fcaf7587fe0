#include "input/text_column.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/base64.h>
#include <arrow/util/decimal.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/status.h"
#include "base/text.h"

namespace upriver::input {
namespace {

constexpr unsigned kDayOrMonthFirst = kDayFirst | kMonthFirst;
constexpr std::size_t kMostDigits = 38;

bool IsTime(const Type& type) { return type.kind >= Type::kDate && type.kind <= Type::kTimestampNtz; }

unsigned SpellingsOf(const Type& type) {
  if (type.kind == Type::kBoolean) return kBoolean;
  if (type.is_numeric()) return kNumbers;
  return IsTime(type) ? kDates : 0;
}

/// The lowest bit that is set.
Spelling FirstOf(unsigned spellings) { return static_cast<Spelling>(spellings & -spellings); }

std::string Quoted(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 60);
  while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
  return Format("'{}{}'", text.substr(0, size), size < text.size() ? "..." : "");
}

/// Postcodes and telephone numbers would not come back as they were written.
bool IsCode(std::string_view text) {
  return (text.size() > 1 && text[0] == '0' && text[1] >= '0' && text[1] <= '9') ||
         (text.starts_with('+') && text.find_first_of(".,") == std::string_view::npos);
}

std::optional<Value> ParseTime(const std::string& text, Type::Kind kind, const Context& context) {
  const std::size_t space = text.find(' ');
  const std::size_t end =
      space == std::string::npos ? space : text.find_first_not_of("0123456789:.", space + 1);
  const std::string_view local = std::string_view(text).substr(0, end);
  const std::size_t point = local.find('.');
  if (point != std::string::npos && local.find_first_not_of('0', point + 7) != std::string::npos) return {};
  if (kind != Type::kTimestamp && end != std::string::npos) return {};
  const auto micros =
      kind == Type::kTimestamp ? ParseTimestamp(text, context.zone()) : ParseTimestamp(text, {});
  if (!micros || (kind == Type::kDate && *micros % kMicrosPerDay != 0)) return {};
  return Int128{kind == Type::kDate ? *micros / kMicrosPerDay : *micros};
}

template <typename ArrowType, typename T>
arrow::Status AppendAs(arrow::ArrayBuilder& builder, T value) {
  return static_cast<arrow::NumericBuilder<ArrowType>&>(builder).Append(
      static_cast<typename ArrowType::c_type>(value));
}

arrow::Status AppendValue(arrow::ArrayBuilder& builder, Type::Kind kind, const Value& value) {
  if (kind == Type::kFloat) return AppendAs<arrow::FloatType>(builder, std::get<double>(value));
  if (kind == Type::kDouble) return AppendAs<arrow::DoubleType>(builder, std::get<double>(value));
  if (kind == Type::kBinary)
    return static_cast<arrow::BinaryBuilder&>(builder).Append(std::get<std::string>(value));
  const Int128 number = std::get<Int128>(value);
  switch (kind) {
    case Type::kBoolean:
      return static_cast<arrow::BooleanBuilder&>(builder).Append(number != 0);
    case Type::kByte:
      return AppendAs<arrow::Int8Type>(builder, number);
    case Type::kShort:
      return AppendAs<arrow::Int16Type>(builder, number);
    case Type::kInteger:
      return AppendAs<arrow::Int32Type>(builder, number);
    case Type::kLong:
      return AppendAs<arrow::Int64Type>(builder, number);
    case Type::kDate:
      return AppendAs<arrow::Date32Type>(builder, number);
    case Type::kDecimal:
      return static_cast<arrow::Decimal128Builder&>(builder).Append(
          arrow::Decimal128(static_cast<std::int64_t>(number >> 64), static_cast<std::uint64_t>(number)));
    default:
      return AppendAs<arrow::TimestampType>(builder, number);
  }
}

}  // namespace

void Refuse(const std::string& place, const std::string& cause, const std::string& hint) {
  throw Error(ErrorCode::kInvalidArgument, Format("{}: {}", place, cause), hint);
}

void TextColumn::Extent::Add(std::string_view number) {
  const std::size_t point = std::min(number.find('.'), number.size());
  whole_digits = std::max(whole_digits, point - (number.starts_with('-') ? 1 : 0));
  if (point < number.size()) scale = std::max(scale, number.size() - point - 1);
  is_plain = is_plain && number.back() <= '9' && number.find('e') == std::string_view::npos;
  fits_long = fits_long && ParseInt(number).has_value();
  fits_double = fits_double && KeepsDigits(number, Type::kDouble);
}

Type TextColumn::Extent::Holder() const {
  if (fits_long) return {Type::kLong};
  if (fits_double && (scale > 0 || !is_plain)) return {Type::kDouble};
  if (!is_plain || whole_digits + scale > kMostDigits) return {Type::kString};
  return {Type::kDecimal, kMostDigits, static_cast<int>(scale)};
}

TextColumn::TextColumn(std::shared_ptr<const TextRules> rules, std::string name, std::string path,
                       const Type* wanted)
    : rules_(std::move(rules)), field_{std::move(name)}, path_(std::move(path)), possible_(rules_->allowed) {
  if (wanted == nullptr || wanted->kind == Type::kVoid) return;
  wanted_ = *wanted;
  wanted_names_ = NameIndex(wanted->fields);
  field_.type = {wanted->kind, wanted->precision, wanted->scale};
  possible_ &= SpellingsOf(*wanted);
  // The file's own columns are those that it names; a struct within it has all of the table's members.
  if (path_.empty()) return;
  for (const Field& part : wanted->fields) AddPart(part.name, &part.type);
}

void TextColumn::AddPart(const std::string& name, const Type* wanted) {
  part_names_.Add(name);
  parts_.push_back(std::make_unique<TextColumn>(rules_, name,
                                                path_.empty() ? name : Format("{}.{}", path_, name), wanted));
}

std::size_t TextColumn::Member(std::string_view name, std::size_t likely_index) {
  if (likely_index < parts_.size() && parts_[likely_index]->field_.name == name) return likely_index;
  if (const auto known = part_names_.Find(name)) return *known;
  const auto wanted = wanted_names_.Find(name);
  AddPart(std::string(name), wanted ? &wanted_->fields[*wanted].type : nullptr);
  return parts_.size() - 1;
}

bool TextColumn::ObserveNested(Type::Kind kind, const Place& place) {
  Type::Kind& own = field_.type.kind;
  if (own == Type::kVoid && !values_seen_) {
    own = kind;
    if (kind == Type::kArray) AddPart("element", nullptr);
  }
  values_seen_ = true;
  possible_ = 0;
  if (own == kind || (own == Type::kMap && kind == Type::kStruct)) return true;
  if (wanted_ && own != Type::kString) RefuseValue(kind == Type::kArray ? "[...]" : "{...}", place);
  own = Type::kString;
  return false;
}

unsigned TextColumn::SpellingsFor(std::string_view text, Origin origin) const {
  if (origin == Origin::kJsonLiteral) return wanted_ ? ~kComma : kBoolean | kPoint;
  if (wanted_) return ~0U;
  if (origin == Origin::kJsonString || IsCode(text)) return kDates;
  return ~0U;
}

/// A row of units under the header would otherwise turn its columns into text without a word.
void TextColumn::NoteIfUnlikeFirst(std::string_view second, const Place& place) {
  const std::string first = std::exchange(first_text_, {});
  if (!LooksLikeValue(second) || IsCode(second)) return;
  rules_->context->Note(
      Format("{}: read as text, as the first value {} is unlike {}", Where(place), first, Quoted(second)));
}

void TextColumn::Observe(std::string_view text, Origin origin, const Place& place) {
  if (is_text()) return;
  text = Trim(text);
  if (IsNullWord(text) && (wanted_ || origin != Origin::kJsonString)) {
    words_seen_ |= !text.empty();
    return;
  }
  if (!first_text_.empty()) return NoteIfUnlikeFirst(text, place);
  const unsigned before = possible_;
  possible_ &= SpellingsFor(text, origin);
  if (wanted_ && wanted_->kind == Type::kBoolean && (text == "0" || text == "1")) return;
  for (unsigned left = possible_; left != 0; left &= left - 1) {
    const Spelling spelling = FirstOf(left);
    if (!Respell(text, spelling, rules_->date_format, scratch_)) {
      possible_ &= ~spelling;
      continue;
    }
    if (!wanted_ && (spelling & kNumbers) != 0) extents_[spelling == kComma ? 1 : 0].Add(scratch_);
    has_time_ |= (spelling & kDates) != 0 && scratch_.find(' ') != std::string::npos;
    const bool is_rival = (spelling == kComma && (possible_ & kPoint) != 0) ||
                          (spelling == kMonthFirst && (possible_ & kDayFirst) != 0);
    // Only among semicolons is 1.234 at all likely to be a thousand.
    const bool is_usual = spelling == kComma && origin != Origin::kSemicolonCsv && rival_ == text;
    if (is_rival && doubt_.empty() && scratch_ != rival_ && !is_usual) {
      doubt_ = Format("{}: {} may be {} or {}", Where(place), Quoted(text), rival_, scratch_);
    }
    rival_.swap(scratch_);
  }
  // Unless the options say so, "1,5" among commas is as likely a list.
  if (!wanted_ && origin == Origin::kCsv && possible_ == kComma && (rules_->allowed & kPoint) != 0)
    possible_ = 0;
  const bool one_rival_is_left =
      std::popcount(possible_ & kNumbers) == 1 || std::popcount(possible_ & kDayOrMonthFirst) == 1;
  if (possible_ != before && origin != Origin::kJsonLiteral && one_rival_is_left) is_marked_ = true;
  if (possible_ == 0 && wanted_ && wanted_->kind != Type::kString && wanted_->kind != Type::kBinary) {
    RefuseValue(text, place);
  }
  if (possible_ == 0 && values_seen_ && before != 0) {
    rules_->context->Note(
        Format("{}: read as text, as {} is unlike the values above it", Where(place), Quoted(text)));
  }
  const bool is_csv = origin == Origin::kCsv || origin == Origin::kSemicolonCsv;
  if (possible_ == 0 && !values_seen_ && !wanted_ && is_csv && !LooksLikeValue(text))
    first_text_ = Quoted(text);
  if (field_.type.is_nested()) field_.type.kind = Type::kString;
  values_seen_ = true;
}

unsigned TextColumn::Evidence() const {
  unsigned evidence = is_marked_ ? possible_ : 0;
  for (const auto& part : parts_) evidence |= part->Evidence();
  return evidence;
}

void TextColumn::ChooseSpelling(unsigned evidence) {
  if (!doubt_.empty() && (possible_ == kNumbers || possible_ == kDayOrMonthFirst)) {
    if (std::popcount(possible_ & evidence) != 1) {
      throw Error(ErrorCode::kInvalidArgument, doubt_,
                  possible_ == kNumbers ? "name the decimal mark with --decimal . or --decimal ,"
                                        : "say which with --date-format, such as %d/%m/%Y or %m/%d/%Y");
    }
    possible_ &= evidence;
  }
  possible_ = FirstOf(possible_);
}

void TextColumn::Settle() { Settle(Evidence()); }

void TextColumn::Settle(unsigned evidence) {
  Type& type = field_.type;
  if (type.kind > Type::kVariant && (!parts_.empty() || path_.empty())) {
    for (const auto& part : parts_) {
      part->Settle(evidence);
      type.fields.push_back(part->field_);
      if (type.kind == Type::kStruct) width_ += part->width_;
    }
    return;
  }
  ChooseSpelling(evidence);
  if (wanted_) return;
  type = {Type::kString};
  if (!values_seen_) return;
  if (possible_ == kBoolean) type = {Type::kBoolean};
  if ((possible_ & kNumbers) != 0) type = extents_[possible_ == kComma ? 1 : 0].Holder();
  if ((possible_ & kDates) != 0) type = {has_time_ ? Type::kTimestamp : Type::kDate};
}

void TextColumn::Append(arrow::ArrayBuilder& builder, std::string_view text, const Place& place) {
  const Type::Kind kind = field_.type.kind;
  if (kind == Type::kString) return Check(static_cast<arrow::StringBuilder&>(builder).Append(text));
  const std::optional<Value> value = Convert(text, place);
  Check(value ? AppendValue(builder, kind, *value) : builder.AppendNull());
}

std::optional<Value> TextColumn::Convert(std::string_view text, const Place& place) {
  const Type& type = field_.type;
  if (type.kind == Type::kString) return std::string(text);
  text = Trim(text);
  if (type.kind == Type::kBinary) {
    std::string bytes = arrow::util::base64_decode(text);
    if (arrow::util::base64_encode(bytes) != text) RefuseValue(text, place);
    return bytes;
  }
  if (IsNullWord(text)) return std::nullopt;
  if (type.kind == Type::kBoolean && (text == "0" || text == "1")) text = text == "1" ? "true" : "false";
  std::optional<Value> value;
  if (possible_ != 0 && Respell(text, FirstOf(possible_), rules_->date_format, scratch_)) {
    value = IsTime(type) ? ParseTime(scratch_, type.kind, *rules_->context) : ParseValue(scratch_, type);
  }
  if (!value || (wanted_ && type.is_float() && !KeepsDigits(scratch_, type.kind))) RefuseValue(text, place);
  return value;
}

std::string TextColumn::Where(const Place& place) const { return Format("{}, column '{}'", place(), path_); }

void TextColumn::RefuseValue(std::string_view text, const Place& place) const {
  const Type& type = wanted_ ? *wanted_ : field_.type;
  std::string hint = "correct the file, or convert the column in SQL with INSERT ... SELECT";
  if (possible_ != 0) hint = "it would not be kept exactly; " + hint;
  if (possible_ == 0 && type.is_numeric()) hint += "; --decimal names the decimal mark";
  if (possible_ == 0 && IsTime(type)) hint += "; --date-format says how dates are written";
  if (type.kind == Type::kBinary) hint = "binary is read as base64; " + hint;
  Refuse(Where(place), Format("{} does not fit the type {}", Quoted(text), TypeName(type)), hint);
}

}  // namespace upriver::input
