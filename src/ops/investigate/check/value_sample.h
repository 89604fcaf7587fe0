#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "ops/investigate/check/measure.h"

namespace upriver::anomaly {

/// The values that a column of codes or names has had so far.
struct Vocabulary {
  std::set<std::string> values;
  bool was_stamp = false;  ///< Whether the last commit gave all its rows one label, such as a batch's number.
};

/// The values that one commit wrote to one column. NULLs, infinities and bounds are exact, and the rest is
/// measured on a uniform sample, which is the same in every run.
class ValueSample {
 public:
  explicit ValueSample(const Type& type) : type_(&type) {}

  /// Takes a cell of a `RowCodec`, and for an update the one that it replaces.
  void Add(std::string_view cell, std::int64_t copies, std::string_view replaced = {});
  void Summarise(const std::string& column, Part part, Vocabulary& vocabulary, Measures& measures) const;

 private:
  struct Item {
    std::string text;   ///< The start of a string, or a boolean or an integer as text.
    double number = 0;  ///< For a string, its length.
    std::optional<double> factor;
  };
  class Summary;

  const Type* type_;
  std::int64_t nulls_ = 0;
  std::int64_t infinities_ = 0;
  std::int64_t values_ = 0;   ///< Those that are neither.
  std::int64_t numbers_ = 0;  ///< Those of them that `NumberOf` reads.
  std::string other_text_;    ///< The first string that is no date.
  std::optional<double> min_;
  std::optional<double> max_;
  std::vector<Item> sample_;
  std::minstd_rand random_;
};

}  // namespace upriver::anomaly
