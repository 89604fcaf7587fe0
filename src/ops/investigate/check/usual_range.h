#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

// The statistics that `check` is built on. None of them is moved far by a few outliers.

namespace upriver::anomaly {

using Numbers = std::vector<double>;

/// The value that this share of the values, which are not none, lie below.
inline double Quantile(Numbers values, double share) {
  const auto rank = static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  const auto at = values.begin() + std::min(rank, std::ssize(values) - 1);
  std::ranges::nth_element(values, at);
  return *at;
}

/// The change from each value of the first half to its counterpart in the second.
inline Numbers HalfwayChanges(const Numbers& values) {
  const std::size_t lag = values.size() / 2;
  Numbers changes;
  for (std::size_t i = lag; i < values.size(); ++i) changes.push_back(values[i] - values[i - lag]);
  return changes;
}

/// The usual range of some values, and their scatter.
class UsualRange {
 public:
  explicit UsualRange(Numbers values) : sorted_(std::move(values)) { std::ranges::sort(sorted_); }

  double low() const { return sorted_[sorted_.size() > 2 ? 1 : 0]; }
  double high() const { return sorted_[sorted_.size() - (sorted_.size() > 2 ? 2 : 1)]; }
  double median() const { return sorted_[sorted_.size() / 2]; }
  /// How far the value lies outside: above if positive.
  double Excess(double value) const { return value - std::clamp(value, low(), high()); }

  /// Rousseeuw and Croux's Qn, the first quartile of the distances between values. It estimates a standard
  /// deviation, but neither outliers nor a second cluster, such as weekends, inflate it.
  double Scatter() const {
    constexpr double kToDeviation = 2.22;
    Numbers distances = {0};
    for (std::size_t i = 1; i < sorted_.size(); ++i) {
      for (std::size_t j = 0; j < i; ++j) distances.push_back(sorted_[i] - sorted_[j]);
    }
    return kToDeviation * Quantile(std::move(distances), 0.25);
  }

  /// That many deviations, and more while the values are few. Ties would make the scatter zero, so the range
  /// bounds it from below.
  double Margin(double deviations) const {
    return Allowing(deviations) * std::max(Scatter(), (high() - low()) / 4);
  }
  double Allowing(double deviations) const { return deviations + 14 / static_cast<double>(sorted_.size()); }

 private:
  Numbers sorted_;
};

}  // namespace upriver::anomaly
