#include "dialect/variant_builder.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/spark_json.h"
#include "upriver/error.h"

namespace upriver::dialect {
namespace {

constexpr int kMostDecimalDigits = 38;

/// The first bytes of a little-endian number.
template <typename Number>
std::string_view LowBytes(const Number& number, std::size_t count = sizeof(Number)) {
  return {reinterpret_cast<const char*>(&number), count};
}

void RequireVariantSize(std::size_t bytes) {
  constexpr std::int64_t kMostBytes = std::int64_t{128} << 20;
  if (bytes > kMostBytes)
    throw Error(ErrorCode::kSql, Format("a variant cannot be larger than {}", FormatBytes(kMostBytes)));
}

}  // namespace

void VariantBuilder::AddEncoded(std::string_view primitive) {
  RequireVariantSize(value_.size() + primitive.size());
  value_ += primitive;
}

void VariantBuilder::AddInteger(std::int64_t value) {
  using enum variant::Kind;
  if (value >= INT8_MIN && value <= INT8_MAX) return AddEncoded(Primitive(kInt8, LowBytes(value, 1)));
  if (value >= INT16_MIN && value <= INT16_MAX) return AddEncoded(Primitive(kInt16, LowBytes(value, 2)));
  if (value >= INT32_MIN && value <= INT32_MAX) return AddEncoded(Primitive(kInt32, LowBytes(value, 4)));
  AddEncoded(Primitive(kInt64, LowBytes(value)));
}

void VariantBuilder::AddDecimal(Int128 unscaled, int scale) {
  int digits = 0;
  for (Int128 rest = unscaled; rest != 0; rest /= 10) ++digits;
  digits = std::max(digits, scale);
  const auto add = [&](variant::Kind kind, std::size_t bytes) {
    AddEncoded(Primitive(kind, static_cast<char>(scale) + std::string(LowBytes(unscaled, bytes))));
  };
  if (digits <= 9) return add(variant::Kind::kDecimal4, 4);
  if (digits <= 18) return add(variant::Kind::kDecimal8, 8);
  add(variant::Kind::kDecimal16, 16);
}

void VariantBuilder::AddJsonNumber(std::string_view number) {
  if (const auto whole = ParseInt(number)) return AddInteger(*whole);
  const std::size_t point = number.find('.');
  const std::size_t scale = point == std::string_view::npos ? 0 : number.size() - point - 1;
  std::string digits(number.substr(std::min(number.find_first_not_of("-0."), number.size())));
  std::erase(digits, '.');
  const bool has_exponent = number.find_first_of("eE") != std::string_view::npos;
  if (has_exponent || std::max(digits.size(), scale) > kMostDecimalDigits)
    return AddEncoded(Primitive(variant::Kind::kDouble, LowBytes(JsonDouble(number))));
  Int128 unscaled = 0;
  for (const char digit : digits) unscaled = unscaled * 10 + (digit - '0');
  AddDecimal(number.starts_with('-') ? -unscaled : unscaled, static_cast<int>(scale));
}

void VariantBuilder::AddCopy(const variant::View& value) {
  if (!value.has_members()) return AddEncoded(value.encoded());
  Container container = Open(value.kind() == variant::Kind::kObject);
  for (std::uint64_t i = 0; i < value.size(); ++i) {
    BeginMember(container, container.is_object ? value.Name(i) : "");
    AddCopy(value.At(i));
  }
  Close(container);
}

void VariantBuilder::BeginMember(Container& container, std::string_view name) {
  std::uint64_t id = 0;
  if (container.is_object) {
    const auto [entry, is_new] = name_ids_.try_emplace(std::string(name), names_.size());
    if (is_new) names_.emplace_back(name);
    id = entry->second;
  }
  container.members.push_back({id, value_.size() - container.start});
}

// The values stay in the order in which they were written. Only the header lists them by name.
void VariantBuilder::Close(Container& container) {
  using Member = Container::Member;
  std::vector<Member>& members = container.members;
  if (container.is_object) {
    std::ranges::sort(members, [&](const Member& a, const Member& b) {
      return ComesFirstInJava(names_[a.name_id], names_[b.name_id]);
    });
    if (const auto twice = std::ranges::adjacent_find(members, {}, &Member::name_id);
        twice != members.end()) {
      throw Error(ErrorCode::kSql, Format("a variant cannot hold an object that has the key '{}' twice",
                                          names_[twice->name_id]));
    }
  }
  std::vector<std::uint64_t> ids;
  std::vector<std::uint64_t> offsets;
  for (const Member& member : members) {
    ids.push_back(member.name_id);
    offsets.push_back(member.offset);
  }
  value_.insert(container.start, variant::MembersHeader(offsets, value_.size() - container.start,
                                                        container.is_object ? &ids : nullptr));
  RequireVariantSize(value_.size());
}

EncodedVariant VariantBuilder::Finish() {
  constexpr std::size_t kEncodingVersion = 1;
  const std::string all_names = Join(names_, "");
  const std::size_t width = variant::WidthOf(std::max(all_names.size(), names_.size()));
  std::string metadata(1, static_cast<char>(kEncodingVersion | (width - 1) << 6));
  variant::AppendUnsigned(metadata, names_.size(), width);
  std::size_t offset = 0;
  for (const std::string& name : names_) {
    variant::AppendUnsigned(metadata, offset, width);
    offset += name.size();
  }
  variant::AppendUnsigned(metadata, offset, width);
  metadata += all_names;
  RequireVariantSize(metadata.size());
  return {std::move(metadata), std::move(value_)};
}

// It differs from the order of bytes only in that U+E000 to U+FFFF, which start with EE or EF in UTF-8, come
// after the characters beyond U+FFFF.
bool ComesFirstInJava(std::string_view a, std::string_view b) {
  const auto rank = [](unsigned char byte) { return byte == 0xEE || byte == 0xEF ? byte + 0x10 : byte; };
  return std::ranges::lexicographical_compare(a, b, {}, rank, rank);
}

}  // namespace upriver::dialect
