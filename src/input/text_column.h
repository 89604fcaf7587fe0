#pragma once

#include <arrow/type_fwd.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/context.h"
#include "base/name_index.h"
#include "input/spelling.h"
#include "protocol/value.h"

namespace upriver::input {

/// Says where a value is, as "orders.csv, line 7". Slow, and called only for a message.
using Place = std::function<std::string()>;

[[noreturn]] void Refuse(const std::string& place, const std::string& cause, const std::string& hint);

struct TextRules {
  ContextPtr context;
  std::string date_format;
  unsigned allowed = ~0U;  ///< The spellings that the options leave open.
};

/// What a value's surroundings say of it.
enum class Origin { kCsv, kSemicolonCsv, kJsonString, kJsonLiteral };

/// A column of text files, or all of them as a struct. It sees every value once to settle its type and
/// spelling, and once more to convert it. One thread at a time, but members may each have their own.
class TextColumn {
 public:
  /// `wanted` is the type that it must have, if any. A struct may have more members than that.
  TextColumn(std::shared_ptr<const TextRules> rules, std::string name, std::string path, const Type* wanted);

  void Observe(std::string_view text, Origin origin, const Place& place);
  /// Notes that a value is a JSON object (kStruct) or array (kArray). False if its parts do not matter.
  bool ObserveNested(Type::Kind kind, const Place& place);
  /// The index in `parts()` of the member of that name in any letter case, which is added if it is new.
  std::size_t Member(std::string_view name, std::size_t likely_index = 0);
  /// Whether more values could change nothing.
  bool is_text() const {
    return possible_ == 0 && values_seen_ && !field_.type.is_nested() && first_text_.empty();
  }
  bool is_empty() const { return !values_seen_ && !words_seen_; }

  /// After the last `Observe`. Throws if a column can be read in two ways.
  void Settle();

  const Field& field() const { return field_; }
  /// How many values it takes to store one of its own: a struct stores all of its members, present or not.
  std::int64_t width() const { return width_; }
  /// A struct's members, an array's element, a map's key and value.
  const std::vector<std::unique_ptr<TextColumn>>& parts() const { return parts_; }
  /// Throws rather than change the value.
  void Append(arrow::ArrayBuilder& builder, std::string_view text, const Place& place);
  /// The value that `Append` stores for the text. Nothing for NULL.
  std::optional<Value> Convert(std::string_view text, const Place& place);

 private:
  /// What it takes to hold the numbers seen.
  struct Extent {
    std::size_t whole_digits = 0;
    std::size_t scale = 0;
    bool fits_long = true;
    bool fits_double = true;
    bool is_plain = true;  ///< No exponent, NaN or infinity.

    void Add(std::string_view number);
    Type Holder() const;
  };

  void AddPart(const std::string& name, const Type* wanted);
  void NoteIfUnlikeFirst(std::string_view second, const Place& place);
  unsigned SpellingsFor(std::string_view text, Origin origin) const;
  /// The spellings that values of this column or its parts have shown the file to use.
  unsigned Evidence() const;
  void Settle(unsigned evidence);
  void ChooseSpelling(unsigned evidence);
  std::string Where(const Place& place) const;
  [[noreturn]] void RefuseValue(std::string_view text, const Place& place) const;

  std::shared_ptr<const TextRules> rules_;
  Field field_;
  std::string path_;
  std::optional<Type> wanted_;
  std::vector<std::unique_ptr<TextColumn>> parts_;
  NameIndex part_names_;
  NameIndex wanted_names_;  ///< Of the fields of `wanted_`.
  std::int64_t width_ = 1;

  unsigned possible_;  ///< The spellings that fit every value so far.
  bool values_seen_ = false;
  bool words_seen_ = false;  ///< Those that are NULL unless the column is text.
  bool has_time_ = false;
  bool is_marked_ = false;         ///< Some value had only one of two rival spellings.
  std::array<Extent, 2> extents_;  ///< As kPoint and as kComma.
  std::string doubt_;              ///< Names the first value that two spellings read differently.
  std::string first_text_;         ///< A first value that made the column text, until the second is seen.
  std::string scratch_;
  std::string rival_;
};

}  // namespace upriver::input
