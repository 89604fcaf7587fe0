#include "dialect/regex.h"

#include <utf8proc.h>

#include <algorithm>

#include "dialect/expression.h"
#include "dialect/value_limits.h"

// The search backtracks, trying choices in Java's order, so the first match that it reaches is Java's.
// Whether the rest of the pattern can match depends only on the `State`, so a state that comes up a second
// time has failed before and is dropped. Each is thus followed once, and time grows with the text times the
// pattern, never exponentially.

namespace upriver::dialect {
namespace {

constexpr std::size_t kUnset = std::string_view::npos;
/// One bit each.
constexpr std::size_t kMaxRegexStates = 2'000'000'000;
constexpr std::size_t kMaxRetreats = 20'000'000;

constexpr auto kLineBreaks =
    std::to_array<std::string_view>({"\r\n", "\n", "\r", "\u0085", "\u2028", "\u2029"});

[[noreturn]] void ThrowTextTooLong(std::string_view text) {
  throw Problem(Format("a text of {} is too long for this regular expression", FormatBytes(std::ssize(text))),
                "search a part of the text, or use a simpler pattern");
}

bool ContinuesCharacter(char byte) { return (byte & 0xc0) == 0x80; }

/// Consumes the last character.
char32_t TakeLastCharacter(std::string_view& text) {
  std::size_t start = text.size() - 1;
  while (start > 0 && ContinuesCharacter(text[start])) --start;
  std::string_view last = text.substr(start);
  text = text.substr(0, start);
  return TakeCharacter(last);
}

/// Whether the text ends in part of a word, as Java 17 has it: an underscore, or a letter or digit of any
/// script with the accents that follow it.
bool EndsInWord(std::string_view text) {
  if (text.ends_with('_')) return true;
  while (!text.empty()) {
    const std::string_view category =
        utf8proc_category_string(static_cast<std::int32_t>(TakeLastCharacter(text)));
    if (category != "Mn") return category.starts_with('L') || category == "Nd";
  }
  return false;
}

bool IsWordEdge(std::string_view text, std::size_t position) {
  const bool word_before = EndsInWord(text.substr(0, position));
  std::string_view after = text.substr(position);
  if (after.empty()) return word_before;
  TakeCharacter(after);
  return word_before != EndsInWord(text.substr(0, text.size() - after.size()));
}

bool IsAt(Anchor anchor, std::string_view text, std::size_t position) {
  const std::string_view before = text.substr(0, position);
  const std::string_view after = text.substr(position);
  const auto has_line_break = [&](const auto& test) {
    const bool is_inside_one = before.ends_with('\r') && after.starts_with('\n');
    return !is_inside_one && std::ranges::any_of(kLineBreaks, test);
  };
  switch (anchor) {
    case Anchor::kTextStart:
      return before.empty();
    case Anchor::kTextEnd:
      return after.empty();
    case Anchor::kLastLineEnd:
      return after.empty() || has_line_break([&](std::string_view end) { return after == end; });
    case Anchor::kLineEnd:
      return after.empty() || has_line_break([&](std::string_view end) { return after.starts_with(end); });
    case Anchor::kLineStart:
      if (after.empty()) return false;
      return before.empty() || has_line_break([&](std::string_view end) { return before.ends_with(end); });
    case Anchor::kWordEdge:
      return IsWordEdge(text, position);
    default:
      return !IsWordEdge(text, position);
  }
}

}  // namespace

Regex::Regex(std::string_view pattern)
    : program_(CompileRegex(pattern)),
      is_empty_pattern_(pattern.empty()),
      states_per_position_(static_cast<std::size_t>(program_.choices) * (program_.round_depth + 1)) {
  FindFirstBytes();
}

/// Walks every way from the first step to one that consumes a character.
void Regex::FindFirstBytes() {
  std::vector<bool> seen(program_.steps.size());
  for (std::vector<int> pending{0}; !pending.empty();) {
    const int at = pending.back();
    pending.pop_back();
    if (seen[at]) continue;
    seen[at] = true;
    const RegexStep& step = program_.steps[at];
    if (step.kind != RegexStep::kCharacter && step.kind != RegexStep::kMatch) {
      pending.push_back(at + step.distance);
      if (step.kind != RegexStep::kJump) pending.push_back(at + 1);
      continue;
    }
    for (char32_t byte = 0; byte < may_start_match_.size(); ++byte) {
      if (ContinuesCharacter(static_cast<char>(byte))) continue;
      may_start_match_[byte] |= step.kind == RegexStep::kMatch || byte >= CharacterSet::kAsciiCount ||
                                program_.sets[step.operand].Contains(byte);
    }
  }
}

void Regex::Start(std::string_view text) {
  if (states_per_position_ > kMaxRegexStates / (text.size() + 1)) ThrowTextTooLong(text);
  text_ = text;
  next_start_ = 0;
  // A fresh size each time, so that one long text does not slow the short ones after it.
  visited_.clear();
  visited_.resize(states_per_position_ * (text.size() + 1));
}

bool Regex::FindNext() {
  const RegexStep& first = program_.steps[0];
  const bool only_at_start =
      first.kind == RegexStep::kAnchor && static_cast<Anchor>(first.operand) == Anchor::kTextStart;
  const std::size_t last_start = only_at_start ? 0 : text_.size();
  slots_.assign(2 * (static_cast<std::size_t>(program_.groups) + 1), kUnset);
  for (std::size_t start = next_start_; start <= last_start; ++start) {
    if (start < text_.size() && !may_start_match_[static_cast<unsigned char>(text_[start])]) continue;
    if (!MatchesAt(start)) continue;
    const std::size_t end = slots_[1];
    slots_[0] = start;
    next_start_ = end == start ? end + 1 : end;
    // The states that led to this match have not failed, and the next search can meet those at its end.
    std::fill_n(visited_.begin() + static_cast<std::ptrdiff_t>(end * states_per_position_),
                states_per_position_, false);
    return true;
  }
  return false;
}

bool Regex::MatchesAt(std::size_t position) {
  retreats_.clear();
  if (Follow({.position = position})) return true;
  while (!retreats_.empty()) {
    const Retreat retreat = retreats_.back();
    retreats_.pop_back();
    if (retreat.slot >= 0) {
      slots_[retreat.slot] = retreat.state.position;
    } else if (Follow(retreat.state)) {
      return true;
    }
  }
  return false;
}

bool Regex::IsFirstVisit(int choice, const State& state) {
  const std::size_t index = state.position * states_per_position_ +
                            static_cast<std::size_t>(state.idle_rounds) * program_.choices + choice;
  if (visited_[index]) return false;
  visited_[index] = true;
  return true;
}

/// Takes the preferred way at each choice, and notes the other, until a step fails or the pattern ends.
bool Regex::Follow(State state) {
  while (true) {
    const RegexStep& step = program_.steps[state.step];
    int next = state.step + 1;
    int distant = state.step + step.distance;
    switch (step.kind) {
      case RegexStep::kCharacter: {
        std::string_view rest = text_.substr(state.position);
        if (rest.empty()) return false;
        char32_t character = static_cast<unsigned char>(rest[0]);
        if (character < CharacterSet::kAsciiCount) {
          rest.remove_prefix(1);
        } else {
          character = TakeCharacter(rest);
        }
        if (!program_.sets[step.operand].Contains(character)) return false;
        state.position = text_.size() - rest.size();
        state.idle_rounds = 0;
        break;
      }
      case RegexStep::kAnchor:
        if (!IsAt(static_cast<Anchor>(step.operand), text_, state.position)) return false;
        break;
      case RegexStep::kSave:
        retreats_.push_back({.state = {.position = slots_[step.operand]}, .slot = step.operand});
        slots_[step.operand] = state.position;
        break;
      case RegexStep::kJump:
        next = distant;
        break;
      case RegexStep::kPreferDistant:
        std::swap(next, distant);
        [[fallthrough]];
      case RegexStep::kPreferNext:
        if (!IsFirstVisit(step.operand, state)) return false;
        if (retreats_.size() > kMaxRetreats) ThrowTextTooLong(text_);
        retreats_.push_back({{distant, state.idle_rounds, state.position}});
        break;
      case RegexStep::kBeginRound:
        ++state.idle_rounds;
        break;
      case RegexStep::kEndRound:
        if (state.idle_rounds == 0) break;
        --state.idle_rounds;
        next = distant;
        break;
      case RegexStep::kMatch:
        slots_[1] = state.position;
        return true;
    }
    state.step = next;
  }
}

std::string_view Regex::Group(std::int64_t group) const {
  if (group < 0 || group > program_.groups) {
    throw Problem(Format("the pattern has no such group as {}", group), "group 0 is the whole match");
  }
  const std::size_t begin = slots_[2 * group];
  return begin == kUnset ? "" : text_.substr(begin, slots_[2 * group + 1] - begin);
}

bool Regex::Occurs(std::string_view text) {
  Start(text);
  return FindNext();
}

std::vector<std::string_view> Regex::Extract(std::string_view text, std::int64_t group,
                                             std::size_t most_matches) {
  Start(text);
  std::vector<std::string_view> found;
  while (found.size() < most_matches && FindNext()) found.push_back(Group(group));
  return found;
}

/// From after the `$`. It takes as many digits as still name a group.
int Regex::TakeGroupReference(std::string_view& replacement) const {
  const auto at_digit = [&] {
    return !replacement.empty() && replacement[0] >= '0' && replacement[0] <= '9';
  };
  if (at_digit()) {
    int group = 0;
    do {
      group = group * 10 + (replacement[0] - '0');
      replacement.remove_prefix(1);
    } while (at_digit() && group * 10 + (replacement[0] - '0') <= program_.groups);
    return group;
  }
  const std::size_t close = replacement.find('}');
  if (replacement.starts_with('{') && close != std::string_view::npos) {
    const auto named = program_.named_groups.find(replacement.substr(1, close - 1));
    replacement.remove_prefix(close + 1);
    if (named != program_.named_groups.end()) return named->second;
  }
  throw Problem("a $ in the replacement names no group", "a backslash makes it plain text");
}

std::vector<Regex::ReplacementPart> Regex::ParseReplacement(std::string_view replacement) const {
  std::vector<ReplacementPart> parts(1);
  while (!replacement.empty()) {
    const bool is_escaped = replacement.starts_with('\\');
    if (is_escaped) replacement.remove_prefix(1);
    if (replacement.empty()) throw Problem("the replacement ends in a lone backslash");
    const char byte = replacement[0];
    replacement.remove_prefix(1);
    if (byte == '$' && !is_escaped) {
      parts.back().group = TakeGroupReference(replacement);
      parts.emplace_back();
    } else {
      parts.back().text += byte;
    }
  }
  return parts;
}

std::string Regex::Replace(std::string_view text, std::string_view replacement) {
  Start(text);
  std::string out;
  std::size_t copied = 0;
  std::vector<ReplacementPart> parts;
  while (FindNext()) {
    // As in Java, a faulty replacement is an error only once there is a match.
    if (parts.empty()) parts = ParseReplacement(replacement);
    out += text.substr(copied, slots_[0] - copied);
    copied = slots_[1];
    for (const ReplacementPart& part : parts) {
      out += part.text;
      if (part.group) out += Group(*part.group);
      if (std::ssize(out) > kMaxStringBytes) throw Problem(StringLimitMessage("regexp_replace"));
    }
  }
  return out.append(text.substr(copied));
}

std::vector<std::string_view> Regex::Split(std::string_view text, std::int64_t limit) {
  Start(text);
  std::vector<std::string_view> parts;
  std::size_t begin = 0;
  while (std::ssize(parts) + 1 != limit && FindNext()) {
    // An empty match cuts nothing off the start. To Spark, the empty pattern cuts nothing off the end either.
    if (slots_[1] == 0 || (is_empty_pattern_ && slots_[1] == text.size())) continue;
    parts.push_back(text.substr(begin, slots_[0] - begin));
    begin = slots_[1];
  }
  parts.push_back(text.substr(begin));
  return parts;
}

}  // namespace upriver::dialect
