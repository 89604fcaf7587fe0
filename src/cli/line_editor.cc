#include "cli/line_editor.h"

#include <histedit.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <clocale>
#include <cstdio>

#include "base/text.h"
#include "cli/interrupt.h"
#include "render/terminal_text.h"

namespace upriver::cli {
namespace {

constexpr int kHistoryEntries = 1000;

bool IsWordByte(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c >= 0x80; }

bool MoreInputWaits() {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  return poll(&input, 1, 0) > 0;
}

std::string_view SharedStart(const std::vector<std::string>& words) {
  std::string_view start = words.front();
  for (const std::string& word : words) start = {start.begin(), std::ranges::mismatch(start, word).in1};
  return start;
}

}  // namespace

struct LineEditor::State {
  static State& Of(EditLine* editor) {
    State* state = nullptr;
    el_get(editor, EL_CLIENTDATA, &state);
    return *state;
  }

  static char* Prompt(EditLine* editor) { return Of(editor).setup.prompt.data(); }

  static unsigned char OnEnter(EditLine* editor, int) {
    const LineInfo& line = *el_line(editor);
    if (Of(editor).setup.is_complete({line.buffer, line.lastchar})) {
      el_push(editor, kAccept);
      return CC_NORM;
    }
    el_insertstr(editor, "\n");
    return CC_REFRESH;
  }

  // The arrows move within an entry, and from its first or last line through the history.
  static unsigned char OnUp(EditLine* editor, int) {
    const LineInfo& line = *el_line(editor);
    el_push(editor, std::find(line.buffer, line.cursor, '\n') != line.cursor ? kLineUp : kOlder);
    return CC_NORM;
  }

  static unsigned char OnDown(EditLine* editor, int) {
    const LineInfo& line = *el_line(editor);
    el_push(editor, std::find(line.cursor, line.lastchar, '\n') != line.lastchar ? kLineDown : kNewer);
    return CC_NORM;
  }

  static unsigned char OnTab(EditLine* editor, int) {
    const LineInfo& line = *el_line(editor);
    const char* start = line.cursor;
    while (start > line.buffer && IsWordByte(start[-1])) --start;
    const std::string stem(start, line.cursor);
    // A tab in pasted text is text.
    if (stem.empty() || MoreInputWaits()) {
      el_insertstr(editor, "\t");
      return CC_REFRESH;
    }
    const std::vector<std::string> words = Of(editor).setup.complete(stem);
    if (words.empty()) return CC_REFRESH_BEEP;
    const std::string shared(SharedStart(words));
    if (words.size() > 1 && shared.size() <= stem.size()) {
      ShowChoices(words, line);
      return CC_REDISPLAY;
    }
    el_deletestr(editor,
                 static_cast<int>(std::ranges::count_if(stem, [](char c) { return (c & 0xc0) != 0x80; })));
    el_insertstr(editor, (words.size() > 1 || shared.ends_with('.') ? shared : shared + " ").c_str());
    return CC_REFRESH;
  }

  /// Redrawing first erases as many lines as the entry has, so that many are left free below the list.
  static void ShowChoices(const std::vector<std::string>& words, const LineInfo& line) {
    const std::string above(std::count(line.cursor, line.lastchar, '\n') + 1, '\n');
    const std::string below(std::count(line.buffer, line.cursor, '\n') + 1, '\n');
    std::fputs((above + Neutralise(Join(words, "  ")) + below).c_str(), stderr);
  }

  // libedit's own actions can be reached only by a key, so each gets one that nobody types.
  static constexpr const char* kAccept = "\x18\x01";
  static constexpr const char* kLineUp = "\x18\x02";
  static constexpr const char* kLineDown = "\x18\x05";
  static constexpr const char* kOlder = "\x18\x06";
  static constexpr const char* kNewer = "\x18\x07";

  void Bind(const char* key, const char* action) const { el_set(editor, EL_BIND, key, action, nullptr); }

  Setup setup;
  EditLine* editor = nullptr;
  History* past = nullptr;
  HistEvent event{};
};

LineEditor::LineEditor(Setup setup) : state_(std::make_unique<State>(std::move(setup))) {
  // SQL is UTF-8 whatever the user's locale, and libedit drops the bytes that the locale cannot decode.
  if (std::setlocale(LC_CTYPE, "C.UTF-8") == nullptr) std::setlocale(LC_CTYPE, "");
  State& state = *state_;
  state.past = history_init();
  history(state.past, &state.event, H_SETSIZE, kHistoryEntries);
  history(state.past, &state.event, H_SETUNIQUE, 1);
  history(state.past, &state.event, H_LOAD, state.setup.history_file.c_str());

  EditLine* editor = state.editor = el_init("upriver", stdin, stderr, stderr);
  el_set(editor, EL_CLIENTDATA, &state);
  el_set(editor, EL_PROMPT, State::Prompt);
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_SIGNAL, 1);
  el_set(editor, EL_HIST, history, state.past);
  el_set(editor, EL_ADDFN, "enter", "End the entry or the line", State::OnEnter);
  el_set(editor, EL_ADDFN, "up", "Previous line or entry", State::OnUp);
  el_set(editor, EL_ADDFN, "down", "Next line or entry", State::OnDown);
  el_set(editor, EL_ADDFN, "complete", "Complete the word", State::OnTab);
  for (const char* key : {"^J", "^M"}) state.Bind(key, "enter");
  for (const char* key : {"\\e[A", "\\eOA"}) state.Bind(key, "up");
  for (const char* key : {"\\e[B", "\\eOB"}) state.Bind(key, "down");
  state.Bind("^I", "complete");
  state.Bind("^R", "em-inc-search-prev");
  state.Bind("^W", "ed-delete-prev-word");
  state.Bind("\\e[3~", "ed-delete-next-char");
  state.Bind(State::kAccept, "ed-newline");
  state.Bind(State::kLineUp, "ed-prev-line");
  state.Bind(State::kLineDown, "ed-next-line");
  state.Bind(State::kOlder, "ed-prev-history");
  state.Bind(State::kNewer, "ed-next-history");
}

LineEditor::~LineEditor() {
  el_end(state_->editor);
  history_end(state_->past);
}

std::optional<std::string> LineEditor::Read() {
  State& state = *state_;
  int count = 0;
  const char* typed = el_gets(state.editor, &count);
  if (typed == nullptr) {
    std::fputs("\n", stderr);
    return PendingInterrupt() != 0 ? std::optional<std::string>("") : std::nullopt;
  }
  const std::string entry(Trim(typed));
  if (!entry.empty()) {
    history(state.past, &state.event, H_ENTER, entry.c_str());
    history(state.past, &state.event, H_SAVE, state.setup.history_file.c_str());
  }
  return entry;
}

}  // namespace upriver::cli
