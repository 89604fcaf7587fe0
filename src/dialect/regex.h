#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/regex_program.h"

namespace upriver::dialect {

/// Finds what Java's `Pattern` finds, which is what Spark's functions are defined by. DuckDB's RE2 reads the
/// same patterns differently: in `$`, `.`, `\s`, `\b`, classes, letter case and empty matches.
///
/// For one thread at a time. The texts that it gives point into the text that was searched.
class Regex {
 public:
  explicit Regex(std::string_view pattern);

  bool Occurs(std::string_view text);
  /// One group of each match, of at most `most_matches`. A group that took no part in a match is empty.
  std::vector<std::string_view> Extract(std::string_view text, std::int64_t group, std::size_t most_matches);
  /// In `replacement`, `$1` and `${name}` stand for groups, and a backslash makes a character plain text.
  std::string Replace(std::string_view text, std::string_view replacement);
  /// The parts between the matches. If `limit` is positive there are at most that many, the last with the
  /// rest of the text.
  std::vector<std::string_view> Split(std::string_view text, std::int64_t limit);

 private:
  /// A point in the search.
  struct State {
    int step = 0;
    /// How many of the rounds that are under way have consumed nothing yet.
    int idle_rounds = 0;
    std::size_t position = 0;
  };
  /// What to go back to after a failure: another way to try, or else a slot's former position.
  struct Retreat {
    State state;
    int slot = -1;
  };
  /// Plain text, and the group that follows it.
  struct ReplacementPart {
    std::string text;
    std::optional<int> group;
  };

  void FindFirstBytes();
  void Start(std::string_view text);
  bool FindNext();
  bool MatchesAt(std::size_t position);
  bool Follow(State state);
  bool IsFirstVisit(int choice, const State& state);
  std::string_view Group(std::int64_t group) const;
  int TakeGroupReference(std::string_view& replacement) const;
  std::vector<ReplacementPart> ParseReplacement(std::string_view replacement) const;

  RegexProgram program_;
  bool is_empty_pattern_;
  std::array<bool, 256> may_start_match_{};  ///< By byte.
  std::size_t states_per_position_ = 0;

  std::string_view text_;
  std::size_t next_start_ = 0;
  std::vector<std::size_t> slots_;
  std::vector<Retreat> retreats_;
  std::vector<bool> visited_;
};

}  // namespace upriver::dialect
