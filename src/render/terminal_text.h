#pragma once

#include <string>
#include <string_view>

// Text on its way to a person's eyes. Tables, logs and file names are written by others, so none of their
// bytes may reach a terminal as a command.

namespace upriver {

enum class Style { kPlain, kBold, kDim, kRed, kGreen, kYellow, kCyan };

enum class LineBreaks { kEscape, kKeep };

/// Spells out control characters, direction overrides and bytes that are not UTF-8, as `\n`, `\x1b`,
/// `\u202e`.
std::string Neutralise(std::string_view text, LineBreaks line_breaks = LineBreaks::kEscape);

/// The terminal cells that neutralised text takes.
int DisplayWidth(std::string_view text);
/// The start of neutralised text and an ellipsis, in at most `width` cells.
std::string CutToWidth(std::string_view text, int width);

/// What a file descriptor can show.
struct Screen {
  static Screen Of(int descriptor);

  std::string Paint(std::string_view text, Style style) const;
  bool is_terminal() const { return width > 0; }

  int width = 0;  ///< Zero for a file or a pipe.
  bool colour = false;
};

}  // namespace upriver
