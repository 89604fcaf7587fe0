#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "dialect/character_sets.h"

// A regular expression in Java's syntax, compiled to the steps that `Regex` follows.

namespace upriver::dialect {

/// A place in the text that a pattern can ask for.
enum class Anchor {
  kTextStart,    ///< `\A`, and `^`
  kTextEnd,      ///< `\z`
  kLastLineEnd,  ///< `\Z`, and `$`: the end, or before a line break that ends the text.
  kLineStart,    ///< `^` after `(?m)`
  kLineEnd,      ///< `$` after `(?m)`
  kWordEdge,     ///< `\b`
  kNoWordEdge,   ///< `\B`
};

/// Distances are counted from the step itself, so that a piece of a program can be copied anywhere.
struct RegexStep {
  enum Kind {
    kCharacter,      ///< Consumes a character of the set numbered `operand`.
    kAnchor,         ///< Fails unless the position is the `Anchor` in `operand`.
    kSave,           ///< Records the position in the slot `operand`. Group n has the slots 2n and 2n + 1.
    kJump,           ///< Goes on at `distance`.
    kPreferNext,     ///< Tries the next step, and failing that the one at `distance`.
    kPreferDistant,  ///< The same, in the other order.
    kBeginRound,     ///< Starts one round of a repetition that might consume nothing.
    kEndRound,       ///< Leaves the repetition, for the step at `distance`, if the round consumed nothing.
    kMatch,
  };
  Kind kind = kMatch;
  int operand = 0;  ///< For the two kinds of choice, its number among the program's choices.
  int distance = 0;
};

struct RegexProgram {
  std::vector<RegexStep> steps;
  std::vector<CharacterSet> sets;
  int groups = 0;  ///< Not counting group 0, the whole match.
  std::map<std::string, int, std::less<>> named_groups;
  int choices = 0;
  int round_depth = 0;  ///< How deeply `kBeginRound` steps nest.
};

/// Throws a `Problem` for a pattern that Java refuses, and for the parts of its syntax that we lack.
RegexProgram CompileRegex(std::string_view pattern);

}  // namespace upriver::dialect
