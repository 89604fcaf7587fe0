#include <cstdint>
#include <string>
#include <utility>

#include "base/text.h"
#include "render/views.h"

namespace upriver {
namespace {

class CheckWriter : public ResultWriter {
 public:
  explicit CheckWriter(const Canvas& canvas)
      : sink_(canvas.sink), screen_(canvas.screen), zone_(canvas.zone) {}

  void Write(const arrow::RecordBatch& batch) override {
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      const auto text = [&](const std::string& column) {
        return Neutralise(TextOf(batch, column, row, zone_));
      };
      const std::string heading = Format("{}  version {}", text("table"), text("version"));
      if (heading != heading_ || text("command") != command_) {
        EndCommit();
        sink_.Write(Format("{}  {}\n", screen_.Paint(heading, Style::kBold),
                           screen_.Paint(text("timestamp"), Style::kDim)));
        commits_ += heading != heading_ ? 1 : 0;
      }
      heading_ = heading;
      command_ = text("command");
      sink_.Write(Format("  {} {}\n", screen_.Paint("!", Style::kRed), text("finding")));
      ++findings_;
    }
  }

  void Finish() override {
    EndCommit();
    const std::string summary =
        findings_ == 0 ? "no findings"
                       : Format("{} in {}", Plural(findings_, "finding"), Plural(commits_, "commit"));
    sink_.Write(screen_.Paint(Format("({})", summary), Style::kDim) + "\n");
  }

 private:
  void EndCommit() {
    if (!command_.empty())
      sink_.Write(Format("  {}\n\n", screen_.Paint(std::exchange(command_, ""), Style::kCyan)));
  }

  ByteSink& sink_;
  Screen screen_;
  Zone zone_;
  std::string heading_;
  std::string command_;
  std::int64_t findings_ = 0;
  std::int64_t commits_ = 0;
};

}  // namespace

std::unique_ptr<ResultWriter> CheckView(const Canvas& canvas) {
  return std::make_unique<CheckWriter>(canvas);
}

}  // namespace upriver
