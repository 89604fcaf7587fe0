#include "ops/investigate/check/value_sample.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "compare/row_codec.h"
#include "ops/investigate/check/usual_range.h"

namespace upriver::anomaly {
namespace {

constexpr std::size_t kSampleSize = 2048;
constexpr std::size_t kLongestSampled = 200;

bool HasAnyOf(std::string_view text, char first, char last) {
  return std::ranges::any_of(text, [&](char c) { return c >= first && c <= last; });
}

}  // namespace

void ValueSample::Add(std::string_view cell, std::int64_t copies, std::string_view replaced) {
  if (RowCodec::IsNull(cell)) {
    nulls_ += copies;
    return;
  }
  if (type_->kind >= Type::kVariant || type_->kind == Type::kBinary) {
    values_ += copies;
    return;
  }
  const Value value = RowCodec::ValueOf(cell, *type_);
  const std::optional<double> number = NumberOf(value, *type_);
  if (type_->is_float() && !number) {
    // NaN is as missing as NULL.
    (std::isinf(std::get<double>(value)) ? infinities_ : nulls_) += copies;
    return;
  }
  if (number) {
    min_ = std::min(min_.value_or(*number), *number);
    max_ = std::max(max_.value_or(*number), *number);
    numbers_ += copies;
  } else if (type_->kind == Type::kString && other_text_.empty()) {
    other_text_ = Abbreviate(std::get<std::string>(value), kLongestSampled);
  }
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    const std::size_t slot = ++values_ <= std::int64_t{kSampleSize} ? sample_.size() : random_() % values_;
    if (slot >= kSampleSize) continue;
    Item item{.number = number.value_or(0)};
    if (const auto* text = std::get_if<std::string>(&value)) {
      item = {Abbreviate(*text, kLongestSampled), static_cast<double>(text->size()), std::nullopt};
    } else if (type_->kind == Type::kBoolean) {
      item.text = std::get<Int128>(value) != 0 ? "true" : "false";
    } else if (type_->is_integer()) {
      item.text = std::to_string(static_cast<std::int64_t>(std::get<Int128>(value)));
    }
    if (type_->is_numeric() && !replaced.empty() && !RowCodec::IsNull(replaced)) {
      const double was = NumberOf(RowCodec::ValueOf(replaced, *type_), *type_).value_or(0);
      if (was != 0) item.factor = item.number / was;
    }
    if (slot == sample_.size()) sample_.emplace_back();
    sample_[slot] = std::move(item);
  }
}

class ValueSample::Summary {
 public:
  Summary(const ValueSample& values, const std::string& column, Part part, Measures& measures)
      : sample_(values.sample_), type_(*values.type_), column_(column), part_(part), measures_(measures) {}

  void AddNumbers() {
    AddShare(Metric::kZeroShare, [](const Item& item) { return item.number == 0; });
    AddShare(Metric::kNegativeShare, [](const Item& item) { return item.number < 0; }).may_fall = true;
    if (!type_.is_integer()) {
      AddShare(Metric::kWholeShare, [](const Item& item) { return item.number == std::round(item.number); });
    }
    std::vector<double> numbers;
    std::vector<double> factors;
    for (const Item& item : sample_) {
      numbers.push_back(item.number);
      if (item.factor) factors.push_back(*item.factor);
    }
    AddMedian(Metric::kMedian, numbers);
    if (!factors.empty()) AddMedian(Metric::kFactor, factors);
  }

  void AddText() {
    AddShare(Metric::kBlankShare, [](const Item& item) {
      return item.text.empty() || item.text.front() == ' ' || item.text.back() == ' ';
    });
    AddShare(Metric::kUpperCaseShare, [](const Item& item) {
      return HasAnyOf(item.text, 'A', 'Z') && !HasAnyOf(item.text, 'a', 'z');
    }).may_fall = true;
    AddShare(Metric::kNonAsciiShare, [](const Item& item) {
      // Not at the end, where a long text has been cut at an ellipsis.
      const std::string_view start = std::string_view(item.text).substr(0, kLongestSampled / 2);
      return std::ranges::any_of(start, [](unsigned char c) { return c > 127; });
    }).may_fall = true;
    std::vector<double> lengths;
    for (const Item& item : sample_) lengths.push_back(item.number);
    double total = 0;
    for (const double length : lengths) total += length;
    const double width = Quantile(lengths, 0.9) - Quantile(lengths, 0.1);
    measures_[{Metric::kLength, column_, part_}] = {.value = total / size(), .rows = size(), .width = width};
  }

  void AddCommonest() {
    std::map<std::pair<double, std::string_view>, std::pair<double, const Item*>> counts;
    for (const Item& item : sample_) {
      auto& [count, example] = counts[{item.number, item.text}];
      ++count;
      example = &item;
    }
    const auto top =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second.first; });
    const auto& [count, item] = top->second;
    measures_[{Metric::kCommonestShare, column_, part_}] = {
        .value = count > 1 ? count / size() : 0, .rows = size(), .may_fall = false, .example = item->text};
  }

  /// Whether the values only say when or in which batch the rows came, so that new ones are to be expected.
  bool IsStamp() const {
    const std::string& first = sample_[0].text;
    if (type_.kind == Type::kString && IsDateText(first)) return true;
    std::set<std::string_view> values;
    for (const Item& item : sample_) values.insert(item.text);
    return values.size() <= (type_.is_integer() ? 1U : 2U) && HasAnyOf(first, '0', '9');
  }

  void AddVocabulary(Vocabulary& known) {
    const std::size_t most_values = type_.is_integer() ? 16 : 128;
    std::map<std::string, double> shares;
    for (const Item& item : sample_) shares[item.text] += 1 / size();
    Measure fresh{.rows = size(), .may_fall = false};
    std::vector<std::string> unseen;
    for (const auto& [value, share] : shares) {
      if (known.values.contains(value)) continue;
      if (unseen.empty() || share > shares.at(fresh.example)) fresh.example = value;
      fresh.value = std::min(fresh.value + share, 1.0);
      unseen.push_back(value);
    }
    // Where values are many, whether one was seen before says little.
    const bool fits = known.values.size() + unseen.size() <= most_values;
    if (known.values.empty() && !fits) return;
    if (!type_.is_integer()) measures_[{Metric::kNewValueShare, column_, part_}] = fresh;
    for (const std::string& value : known.values) {
      const double share = shares.contains(value) ? std::min(shares.at(value), 1.0) : 0;
      measures_[{Metric::kValueShare, column_, part_, value}] = {.value = share, .rows = size()};
    }
    if (fits) known.values.insert(unseen.begin(), unseen.end());
  }

 private:
  double size() const { return static_cast<double>(sample_.size()); }

  template <typename Test>
  Measure& AddShare(Metric metric, const Test& test) {
    const auto count = static_cast<double>(std::ranges::count_if(sample_, test));
    return measures_[{metric, column_, part_}] = {.value = count / size(), .rows = size(), .may_fall = false};
  }

  void AddMedian(Metric metric, const std::vector<double>& numbers) {
    measures_[{metric, column_, part_}] = {.value = Quantile(numbers, 0.5),
                                           .rows = static_cast<double>(numbers.size()),
                                           .width = Quantile(numbers, 0.75) - Quantile(numbers, 0.25),
                                           .type = metric == Metric::kMedian ? type_.kind : Type::kDouble};
  }

  const std::vector<Item>& sample_;
  const Type& type_;
  const std::string& column_;
  Part part_;
  Measures& measures_;
};

void ValueSample::Summarise(const std::string& column, Part part, Vocabulary& vocabulary,
                            Measures& measures) const {
  const auto rows = static_cast<double>(nulls_ + infinities_ + values_);
  if (rows == 0) return;
  measures[{Metric::kNullShare, column, part}] = {.value = static_cast<double>(nulls_) / rows, .rows = rows};
  if (type_->is_float()) {
    measures[{Metric::kInfiniteShare, column, part}] = {
        .value = static_cast<double>(infinities_) / rows, .rows = rows, .may_fall = false, .is_strict = true};
  }
  if (sample_.empty()) return;
  if (type_->kind == Type::kString) {
    measures[{Metric::kNotDateShare, column, part}] = {
        .value = static_cast<double>(values_ - numbers_) / static_cast<double>(values_),
        .rows = static_cast<double>(values_),
        .may_fall = false,
        .example = other_text_};
  }
  // Free text may start with a date now and then.
  if (min_ && 2 * numbers_ > values_) {
    Measure bound{
        .rows = static_cast<double>(numbers_), .width = *max_ - *min_, .type = KindOfNumber(*type_)};
    bound.value = *min_;
    measures[{Metric::kMin, column, part}] = bound;
    bound.value = *max_;
    measures[{Metric::kMax, column, part}] = bound;
  }
  Summary summary(*this, column, part, measures);
  const bool was_stamp = std::exchange(vocabulary.was_stamp, summary.IsStamp());
  summary.AddCommonest();
  if (was_stamp && vocabulary.was_stamp) return;
  if (type_->is_numeric()) summary.AddNumbers();
  if (type_->kind == Type::kString) summary.AddText();
  if (type_->kind == Type::kString || type_->kind == Type::kBoolean || type_->is_integer()) {
    summary.AddVocabulary(vocabulary);
  }
}

}  // namespace upriver::anomaly
