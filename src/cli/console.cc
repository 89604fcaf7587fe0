#include "cli/console.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"

namespace upriver::cli {
namespace {

constexpr std::chrono::milliseconds kQuietPeriod(700);
constexpr std::chrono::milliseconds kRedrawPeriod(100);
constexpr std::string_view kEraseLine = "\r\x1b[K";

void Put(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string ProgressLine(const Progress& progress) {
  const std::string activity = Neutralise(progress.activity);
  if (progress.total <= 0) return Format("{}: {}", activity, progress.done);
  constexpr std::int64_t kBarWidth = 20;
  const double share = std::clamp(static_cast<double>(progress.done) / progress.total, 0.0, 1.0);
  const auto filled = static_cast<std::int64_t>(share * kBarWidth);
  return Format("[{}{}] {:3}% {}", std::string(filled, '#'), std::string(kBarWidth - filled, '.'),
                static_cast<int>(share * 100), activity);
}

}  // namespace

Console::Console()
    : screen_(Screen::Of(STDERR_FILENO)), next_draw_(std::chrono::steady_clock::now() + kQuietPeriod) {}

void Console::Notice(Severity severity, std::string_view message) {
  if (severity == Severity::kWarning) return Say("warning:", Style::kYellow, message);
  Say("note:", Style::kCyan, message);
}

void Console::Fail(const Error& error) {
  Say("error:", Style::kRed, error.what());
  if (!error.hint().empty()) Say("hint:", Style::kCyan, error.hint());
}

void Console::ShowProgress(const Progress& progress) {
  if (!screen_.is_terminal()) return;
  const std::lock_guard lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  if (now < next_draw_) return;
  next_draw_ = now + kRedrawPeriod;
  drawn_ = true;
  Put(Format("{}{}", kEraseLine, CutToWidth(ProgressLine(progress), screen_.width - 1)));
}

std::unique_lock<std::mutex> Console::HideProgress() {
  std::unique_lock lock(mutex_);
  if (std::exchange(drawn_, false)) Put(kEraseLine);
  next_draw_ = std::chrono::steady_clock::now() + kQuietPeriod;
  return lock;
}

void Console::Say(std::string_view label, Style style, std::string_view message) {
  const auto lock = HideProgress();
  Put(Format("{} {}\n", screen_.Paint(label, style), Neutralise(message, LineBreaks::kKeep)));
}

}  // namespace upriver::cli
