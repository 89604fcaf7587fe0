#include "render/cell_json.h"

#include <arrow/array/array_nested.h>
#include <arrow/type.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/value_text.h"
#include "protocol/variant_text.h"

namespace upriver {
namespace {

constexpr std::size_t kLongestCellBytes = 300;
/// Of a changed text: how much is kept from the first difference on, and how much on each side.
constexpr std::size_t kLongestDifferenceBytes = 2000;
constexpr std::size_t kContextBytes = 60;
/// An array, a map or a variant with more changed parts than this is shown as one text.
constexpr std::size_t kMostChangedItems = 20;

using CellText = std::optional<std::string>;

CellText TextOfCell(const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                    const Zone& zone) {
  if (array.IsNull(row)) return std::nullopt;
  std::string text;
  AppendFieldText(text, field, array, row, zone);
  return text;
}

/// The start of the character that holds this byte.
std::size_t CharacterStart(std::string_view text, std::size_t at) {
  constexpr int kMostContinuationBytes = 3;
  if (at >= text.size()) return text.size();
  for (int i = 0; i < kMostContinuationBytes && at > 0 && (text[at] & 0xC0) == 0x80; ++i) --at;
  return at;
}

PageJson Excerpt(const CellText& text, std::size_t begin, std::size_t end) {
  if (!text) return nullptr;
  begin = CharacterStart(*text, begin);
  end = CharacterStart(*text, end);
  std::string shown = PageText(std::string_view(*text).substr(begin, end - begin));
  if (begin == 0 && end == text->size()) return shown;
  return {{"text", std::move(shown)}, {"cutBefore", begin}, {"cutAfter", text->size() - end}};
}

std::size_t CommonStart(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

PageJson TextChange(const std::string& path, const CellText& before, const CellText& after) {
  const std::string_view old_text = before ? std::string_view(*before) : "";
  const std::string_view new_text = after ? std::string_view(*after) : "";
  const std::size_t same_start = CommonStart(old_text, new_text);
  const std::size_t same_end = std::mismatch(old_text.rbegin(), old_text.rend() - same_start,
                                             new_text.rbegin(), new_text.rend() - same_start)
                                   .first -
                               old_text.rbegin();
  const std::size_t longest = std::max(old_text.size(), new_text.size());
  const std::size_t limit = same_start + kLongestDifferenceBytes;
  const auto excerpt = [&](const CellText& text, std::size_t size) {
    if (longest <= kLongestCellBytes) return Excerpt(text, 0, size);
    return Excerpt(text, same_start - std::min(same_start, kContextBytes),
                   std::min(size - same_end, limit) + kContextBytes);
  };
  PageJson change = {{"path", PageText(path)},
                     {"before", excerpt(before, old_text.size())},
                     {"after", excerpt(after, new_text.size())}};
  if (longest - same_end > limit + kContextBytes) change["partial"] = true;
  return change;
}

/// Walks two values of one array together, and lists the smallest parts in which they differ.
class PartComparer {
 public:
  explicit PartComparer(const Zone& zone) : zone_(zone) {}

  /// Empty if the two values read the same.
  PageJson Compare(const std::string& path, const arrow::Field& field, const arrow::Array& array,
                   std::int64_t before, std::int64_t after) const {
    const CellText old_text = TextOfCell(field, array, before, zone_);
    const CellText new_text = TextOfCell(field, array, after, zone_);
    PageJson parts = PageJson::array();
    if (old_text == new_text) return parts;
    if (old_text && new_text) {
      if (IsVariant(field)) {
        parts = OfVariant(path, array, before, after);
      } else if (array.type_id() == arrow::Type::STRUCT) {
        parts = OfStruct(path, static_cast<const arrow::StructArray&>(array), before, after);
      } else if (array.type_id() == arrow::Type::MAP) {
        parts = OfMap(path, static_cast<const arrow::MapArray&>(array), before, after);
      } else if (array.type_id() == arrow::Type::LIST) {
        parts = OfList(path, static_cast<const arrow::ListArray&>(array), before, after);
      }
    }
    if (parts.empty()) parts.push_back(TextChange(path, old_text, new_text));
    return parts;
  }

 private:
  static void Append(PageJson& parts, const PageJson& more) {
    parts.insert(parts.end(), more.begin(), more.end());
  }

  PageJson OfVariant(const std::string& path, const arrow::Array& array, std::int64_t before,
                     std::int64_t after) const {
    PageJson parts = PageJson::array();
    const std::vector<VariantChange> changes = VariantChanges(array, before, array, after, zone_);
    if (changes.size() > kMostChangedItems) return parts;
    for (const VariantChange& change : changes)
      parts.push_back(
          TextChange(change.path.empty() ? path : path + ":" + change.path, change.before, change.after));
    return parts;
  }

  PageJson OfStruct(const std::string& path, const arrow::StructArray& array, std::int64_t before,
                    std::int64_t after) const {
    PageJson parts = PageJson::array();
    for (int i = 0; i < array.num_fields(); ++i) {
      const arrow::Field& member = *array.type()->field(i);
      Append(parts, Compare(path + "." + member.name(), member, *array.field(i), before, after));
    }
    return parts;
  }

  /// Empty if elements came or went, since their places then no longer match.
  PageJson OfList(const std::string& path, const arrow::ListArray& list, std::int64_t before,
                  std::int64_t after) const {
    PageJson parts = PageJson::array();
    if (list.value_length(before) != list.value_length(after)) return parts;
    for (std::int64_t i = 0; i < list.value_length(before); ++i) {
      Append(parts, Compare(Format("{}[{}]", path, i), *list.type()->field(0), *list.values(),
                            list.value_offset(before) + i, list.value_offset(after) + i));
      if (parts.size() > kMostChangedItems) return PageJson::array();
    }
    return parts;
  }

  /// Empty unless both have the same keys, each once.
  PageJson OfMap(const std::string& path, const arrow::MapArray& map, std::int64_t before,
                 std::int64_t after) const {
    PageJson parts = PageJson::array();
    if (map.value_length(before) != map.value_length(after)) return parts;
    std::map<std::string, std::int64_t> old_entries;
    for (std::int64_t i = map.value_offset(before); i < map.value_offset(before + 1); ++i) {
      old_entries[ValueText(*map.keys(), i, zone_)] = i;
    }
    for (std::int64_t i = map.value_offset(after); i < map.value_offset(after + 1); ++i) {
      const auto old_entry = old_entries.extract(ValueText(*map.keys(), i, zone_));
      if (!old_entry || parts.size() > kMostChangedItems) return PageJson::array();
      Append(parts, Compare(Format("{}[{}]", path, old_entry.key()), *map.map_type()->item_field(),
                            *map.items(), old_entry.mapped(), i));
    }
    return parts;
  }

  const Zone& zone_;
};

}  // namespace

PageJson CellJson(const arrow::Field& field, const arrow::Array& array, std::int64_t row, const Zone& zone) {
  return Excerpt(TextOfCell(field, array, row, zone), 0, kLongestCellBytes);
}

PageJson DistinctCellJson(const arrow::Field& field, const arrow::Array& array, std::int64_t row,
                          std::int64_t other_row, const Zone& zone) {
  const CellText text = TextOfCell(field, array, row, zone);
  const CellText other = TextOfCell(field, array, other_row, zone);
  std::size_t begin = 0;
  if (text && other && text != other && std::max(text->size(), other->size()) > kLongestCellBytes) {
    const std::size_t same_start = CommonStart(*text, *other);
    if (same_start + kContextBytes > kLongestCellBytes) begin = same_start - kContextBytes;
  }
  return Excerpt(text, begin, begin + kLongestCellBytes);
}

PageJson FieldChangesJson(const arrow::Field& field, const arrow::Array& array, std::int64_t before_row,
                          std::int64_t after_row, const Zone& zone) {
  PageJson changes = PartComparer(zone).Compare("", field, array, before_row, after_row);
  if (changes.empty()) {
    // Two encodings of one variant. The page says that only the stored form differs.
    const PageJson cell = CellJson(field, array, after_row, zone);
    changes.push_back({{"path", ""}, {"before", cell}, {"after", cell}});
  }
  return changes;
}

}  // namespace upriver
