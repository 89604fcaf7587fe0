#include "render/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace upriver {
namespace {

using Entry = Audit::Entry;

constexpr double kWidth = 1120;
constexpr double kLeft = 96;
constexpr double kRight = kWidth - 8;
constexpr double kTop = 34;
constexpr double kRowsReach = 52;
constexpr double kBytesReach = 32;
constexpr double kRowsAxis = kTop + 6 + kRowsReach;
constexpr double kBytesAxis = kRowsAxis + kRowsReach + 20 + kBytesReach;
constexpr double kBottom = kBytesAxis + kBytesReach + 6;
constexpr double kHeight = kBottom + 20;

class Chart {
 public:
  explicit Chart(const Audit& audit)
      : audit_(audit),
        first_(audit.entries.front().version),
        step_((kRight - kLeft) / std::ssize(audit.entries)) {}

  Html Draw() {
    Band(std::min(audit_.from, audit_.to) + 1, std::max(audit_.from, audit_.to), "range");
    std::vector<VersionRange> unreadable;
    for (const Entry& entry : audit_.entries) {
      if (!entry.is_readable) Extend(unreadable, entry.version);
    }
    for (const VersionRange& range : unreadable) Band(range.first, range.last, "unreadable");
    Bars("rows", kRowsAxis, kRowsReach, 1, Grouped,
         [](const Entry& entry) { return entry.rows.value_or(RowTurnover()); });
    Bars("bytes", kBytesAxis, kBytesReach, 1024, FormatBytes,
         [](const Entry& entry) { return RowTurnover{entry.added_bytes, entry.removed_bytes}; });
    Versions();
    for (const Entry& entry : audit_.entries) {
      Marks(entry);
      Link(entry);
    }
    return Markup(
        R"(<svg id="chart" viewBox="0 0 {} {}" role="img" aria-label="Rows and bytes added and removed by each commit">)"
        R"svg(<defs><pattern id="hatch" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)">)svg"
        R"(<rect width="2" height="7"/></pattern></defs>{}</svg>)",
        kWidth, kHeight, svg_);
  }

 private:
  double LeftOf(Version version) const { return kLeft + static_cast<double>(version - first_) * step_; }
  double MiddleOf(Version version) const { return LeftOf(version) + step_ / 2; }

  static Html Box(const char* style, double x, double y, double width, double height) {
    return Markup(R"(<rect class="{}" x="{:.2f}" y="{:.1f}" width="{:.2f}" height="{:.1f}"/>)", style, x, y,
                  width, height);
  }

  void Label(const char* style, double x, double y, const std::string& text) {
    svg_ += Markup(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", style, x, y, text);
  }

  void Band(Version first, Version last, const char* style) {
    first = std::max(first, first_);
    if (first > last) return;
    svg_ += Box(style, LeftOf(first), kTop, std::max(LeftOf(last + 1) - LeftOf(first), 1.0), kBottom - kTop);
  }

  /// On a logarithmic scale, so that a change of one row shows beside a load of a billion. It is
  /// about linear below `small`.
  void Bars(const char* unit, double axis, double reach, double small, std::string (*text)(std::int64_t),
            const std::function<RowTurnover(const Entry&)>& amounts) {
    std::int64_t most = 1;
    for (const Entry& entry : audit_.entries)
      most = std::max({most, amounts(entry).added, amounts(entry).removed});
    const auto height = [&](std::int64_t amount) {
      return std::max(1.0, reach * std::log1p(amount / small) / std::log1p(most / small));
    };
    for (const double y : {axis - reach, axis + reach}) svg_ += Box("grid", kLeft, y, kRight - kLeft, 1);
    Label("end", kLeft - 8, axis - reach + 4, "+" + text(most));
    Label("end unit", kLeft - 8, axis + 4, unit);
    Label("end", kLeft - 8, axis + reach + 4, "−" + text(most));
    const double width = std::clamp(step_ * 0.7, 1.0, 28.0);
    for (const Entry& entry : audit_.entries) {
      const auto [added, removed] = amounts(entry);
      const double x = MiddleOf(entry.version) - width / 2;
      if (added > 0) svg_ += Box("added", x, axis - height(added), width, height(added));
      if (removed > 0) svg_ += Box("removed", x, axis + 1, width, height(removed));
    }
    svg_ += Box("axis", kLeft, axis, kRight - kLeft, 1);
  }

  void Versions() {
    constexpr double kLeastGap = 44;
    Version every = 1;
    for (int i = 0; static_cast<double>(every) * step_ < kLeastGap; ++i)
      every = i % 3 == 1 ? every * 5 / 2 : every * 2;
    Label("end", kLeft - 8, kBottom + 15, "version");
    for (const Entry& entry : audit_.entries) {
      if (entry.version % every == 0)
        Label("middle", MiddleOf(entry.version), kBottom + 15, std::to_string(entry.version));
    }
  }

  void Marks(const Entry& entry) {
    if (entry.operation == "RESTORE" || entry.operation == "REVERT") {
      const auto target = FindValue(entry.parameters, "version");
      Mark("undo", 1, entry.version, Lower(entry.operation) + (target ? Format(" {}", *target) : ""));
    }
    if (!entry.tags.empty()) Mark("tag", 0, entry.version, Join(entry.tags));
  }

  /// A pole, and a label on one of two lines if there is room.
  void Mark(const char* style, int line, Version version, const std::string& label) {
    constexpr double kLetterWidth = 6.5;
    const double x = MiddleOf(version);
    const double y = 3 + 15 * line;
    svg_ += Markup(R"(<g class="{0}"><path d="M{1:.1f} {2}V{3}"/><circle cx="{1:.1f}" cy="{4}" r="3.5"/>)",
                   style, x, y + 8, kBottom, y + 5);
    const std::string text = Abbreviate(label, 28);
    const double width = 8 + kLetterWidth * static_cast<double>(text.size());
    const bool leftwards = x + width > kWidth;
    if ((leftwards ? x - width : x) > taken_[line]) {
      Label(leftwards ? "end" : "", leftwards ? x - 7 : x + 7, y + 9, text);
      taken_[line] = leftwards ? x : x + width;
    }
    svg_ += Markup("</g>");
  }

  void Link(const Entry& entry) {
    std::string hint = Format("version {}: {}", entry.version, entry.operation);
    if (entry.time) hint += "\n" + FormatTime(*entry.time, audit_.zone);
    if (entry.rows)
      hint += Format("\nrows +{} −{}", Grouped(entry.rows->added), Grouped(entry.rows->removed));
    hint += Format("\nbytes +{} −{}", FormatBytes(entry.added_bytes), FormatBytes(entry.removed_bytes));
    if (!entry.tags.empty()) hint += "\ntagged " + Join(entry.tags);
    if (!entry.is_readable) hint += "\nunreadable";
    svg_ += Markup(R"(<a href="#v{}" tabindex="-1"><title>{}</title>{}</a>)", entry.version, hint,
                   Box("spot", LeftOf(entry.version), kTop, step_, kBottom - kTop));
  }

  const Audit& audit_;
  Version first_;
  double step_;
  std::array<double, 2> taken_{};
  Html svg_;
};

}  // namespace

Html TimelineChart(const Audit& audit) { return Chart(audit).Draw(); }

}  // namespace upriver
