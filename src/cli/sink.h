#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/console.h"
#include "render/byte_sink.h"

namespace upriver::cli {

/// Where results go: standard output, or a file that replaces the old one only when it is complete.
/// A write that fails throws. A pipe whose reader has left is no failure: the rest is dropped.
class Sink : public ByteSink {
 public:
  /// An empty `path`, or "-", is standard output. Throws now if the file could not be written later.
  Sink(std::string path, Console& console);
  /// Deletes a file that was not published.
  ~Sink() override;
  Sink(const Sink&) = delete;
  Sink& operator=(const Sink&) = delete;

  void Write(std::string_view bytes) override;
  void Flush();
  /// Flushes, and puts the file in its place. Later writes add to it there.
  void Publish();
  /// While set, writes are dropped, so that no destructor can give a failed result a valid ending.
  void set_discarding(bool discarding);

  bool is_standard_output() const { return path_.empty(); }
  bool is_terminal() const override { return is_terminal_; }
  bool reader_left() const { return reader_left_; }
  Screen screen() const { return Screen::Of(descriptor_); }

 private:
  void OpenFile();
  [[noreturn]] void Fail() const;

  std::string path_;
  Console& console_;
  std::string target_;     ///< `path_` with links resolved.
  std::string temporary_;  ///< Empty once published, and for what is not a regular file.
  int descriptor_;
  bool is_terminal_ = false;
  bool reader_left_ = false;
  bool discarding_ = false;
  std::string buffer_;
};

}  // namespace upriver::cli
