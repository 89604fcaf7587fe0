#include <arrow/array/array_nested.h>

#include <algorithm>

#include "base/text.h"
#include "base/value_text.h"
#include "render/views.h"

namespace upriver {
namespace {

struct Moment {
  Version version = 0;
  std::string timestamp;
  std::string expires;
  std::string log_expires;
};

/// Consecutive versions with one fate. A tagged version stands alone.
struct Range {
  Moment oldest;
  Moment newest;
  bool readable = false;
  std::string reason;
  std::string tags;
  // Whether the time from which it may end has passed.
  bool awaits_vacuum = false;
  bool awaits_cleanup = false;

  bool SharesFate(const Range& other) const {
    return readable == other.readable && reason == other.reason && tags.empty() && other.tags.empty() &&
           awaits_vacuum == other.awaits_vacuum && awaits_cleanup == other.awaits_cleanup &&
           oldest.expires.empty() == other.oldest.expires.empty() &&
           oldest.log_expires.empty() == other.oldest.log_expires.empty();
  }
};

std::string TagsOf(const arrow::RecordBatch& batch, std::int64_t row) {
  const auto list = std::dynamic_pointer_cast<arrow::ListArray>(batch.GetColumnByName("tags"));
  if (!list) return TextOf(batch, "tags", row, {});
  std::vector<std::string> names;
  for (int i = 0; i < list->value_length(row); ++i) {
    names.push_back(ValueText(*list->values(), list->value_offset(row) + i, {}));
  }
  return Join(names);
}

/// "a", or "a .. b", of times shortened to the minute.
std::string Span(std::string first, std::string last) {
  for (std::string* time : {&first, &last}) {
    const std::size_t at = time->find('T');
    if (at != std::string::npos) *time = time->substr(0, at) + " " + time->substr(at + 1, 5);
  }
  return first == last ? first : Format("{} .. {}", first, last);
}

class RetentionWriter : public ResultWriter {
 public:
  explicit RetentionWriter(const Canvas& canvas)
      : sink_(canvas.sink), screen_(canvas.screen), zone_(canvas.zone), now_(canvas.now) {}

  void Write(const arrow::RecordBatch& batch) override {
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      const auto text = [&](const std::string& column) { return TextOf(batch, column, row, zone_); };
      if (batch.schema()->GetFieldIndex("table") == 0) StartTable(text("table"));
      const Moment moment{ParseInt(text("version")).value_or(0), text("timestamp"), text("expires"),
                          text("log_expires")};
      const Range one{moment,
                      moment,
                      text("readable") == "true",
                      text("reason"),
                      TagsOf(batch, row),
                      HasPassed(moment.expires),
                      HasPassed(moment.log_expires)};
      awaiting_vacuum_ += one.awaits_vacuum ? 1 : 0;
      ++versions_;
      readable_ += one.readable ? 1 : 0;
      if (ranges_.empty() || !ranges_.back().SharesFate(one)) {
        ranges_.push_back(one);
      } else if (moment.version < ranges_.back().oldest.version) {
        ranges_.back().oldest = moment;
      } else {
        ranges_.back().newest = moment;
      }
    }
  }

  void Finish() override {
    if (ranges_.empty()) return;
    std::ranges::sort(ranges_, {}, [](const Range& range) { return range.oldest.version; });
    WriteBar();
    for (const Range& range : ranges_) WriteRange(range);
    const std::string summary =
        Format("({} of {} readable; times in {})", readable_, Plural(versions_, "version"), zone_.name());
    if (awaiting_vacuum_ > 0) {
      const std::string warning = Format("the next VACUUM ends {}", Plural(awaiting_vacuum_, "version"));
      sink_.Write(screen_.Paint(warning, Style::kYellow) + "\n");
    }
    sink_.Write(screen_.Paint(summary, Style::kDim) + "\n");
  }

 private:
  bool HasPassed(const std::string& time) const {
    const auto micros = ParseTimestamp(time, zone_);
    return micros && *micros <= ToMillis(now_) * 1000;
  }

  /// Each table of a set gets a picture of its own.
  void StartTable(const std::string& table) {
    if (table == table_) return;
    RetentionWriter::Finish();
    sink_.Write(Format("{}{}\n", table_.empty() ? "" : "\n", screen_.Paint(Neutralise(table), Style::kBold)));
    table_ = table;
    ranges_.clear();
    versions_ = readable_ = awaiting_vacuum_ = 0;
  }

  std::string Mark(const Range& range, std::int64_t count) const {
    const char* symbol = "░";
    Style style = Style::kRed;
    if (range.readable) {
      const bool lasts = range.oldest.expires.empty() && range.oldest.log_expires.empty();
      symbol = range.tags.empty() ? "█" : "◆";
      style = lasts ? Style::kGreen : Style::kYellow;
    }
    std::string marks;
    for (std::int64_t i = 0; i < count; ++i) marks += symbol;
    return screen_.Paint(marks, style);
  }

  /// Every range gets a cell, however short it is, and the rest is shared by the number of versions.
  void WriteBar() {
    const std::string first = Format("v{} ", ranges_.front().oldest.version);
    const std::string last = Format(" v{}", ranges_.back().newest.version);
    const std::int64_t spare = std::max<std::int64_t>(
        0, std::min(screen_.width, 80) - std::ssize(first) - std::ssize(last) - std::ssize(ranges_));
    const std::int64_t span = ranges_.back().newest.version - ranges_.front().oldest.version + 1;
    std::string bar;
    for (const Range& range : ranges_) {
      bar += Mark(range, 1 + spare * (range.newest.version - range.oldest.version + 1) / span);
    }
    sink_.Write(first + bar + last + "\n\n");
  }

  void WriteRange(const Range& range) {
    std::string versions = Format("v{}", range.oldest.version);
    if (range.newest.version != range.oldest.version) versions += Format(" .. v{}", range.newest.version);
    std::string fate = range.readable ? "readable" : "not readable";
    if (!range.reason.empty()) fate += ": " + range.reason;
    if (!range.tags.empty()) fate += "; tagged " + range.tags;
    if (range.awaits_vacuum) {
      fate += "; the next VACUUM ends it";
    } else if (range.readable && !range.oldest.expires.empty()) {
      fate += "; a vacuum may end it from " + Span(range.oldest.expires, range.newest.expires);
    }
    if (range.awaits_cleanup) {
      fate += "; the next log cleanup may end it";
    } else if (!range.oldest.log_expires.empty()) {
      fate += "; log cleanup may end it from " + Span(range.oldest.log_expires, range.newest.log_expires);
    }
    sink_.Write(Format("{} {}  {}\n  {}\n", Mark(range, 1), screen_.Paint(versions, Style::kBold),
                       screen_.Paint(Span(range.oldest.timestamp, range.newest.timestamp), Style::kDim),
                       Neutralise(fate)));
  }

  ByteSink& sink_;
  Screen screen_;
  Zone zone_;
  Time now_;
  std::string table_;
  std::vector<Range> ranges_;
  std::int64_t versions_ = 0;
  std::int64_t readable_ = 0;
  std::int64_t awaiting_vacuum_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> RetentionView(const Canvas& canvas) {
  return std::make_unique<RetentionWriter>(canvas);
}

}  // namespace upriver
