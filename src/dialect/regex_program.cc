#include "dialect/regex_program.h"

#include <algorithm>

#include "dialect/expression.h"

// A recursive descent over the pattern. Each method consumes one construct and gives the steps for it. A
// counted repetition is written out, so the matcher needs no counters.

namespace upriver::dialect {
namespace {

constexpr std::size_t kMaxRegexSteps = 1'000'000;
constexpr int kMaxRegexNesting = 200;
constexpr int kUnbounded = -1;

/// The steps of a part of the pattern.
struct Fragment {
  std::vector<RegexStep> steps;
  bool may_be_empty = true;
  int round_depth = 0;

  int size() const { return static_cast<int>(steps.size()); }
};

struct RegexFlags {
  bool ignores_case = false;
  bool multiline = false;
  bool dot_takes_all = false;
};

/// The pattern's characters, with those between \Q and \E turned into escapes.
std::u32string WithoutQuoting(std::string_view pattern) {
  std::u32string out;
  bool quoted = false;
  while (!pattern.empty()) {
    if (pattern.starts_with(quoted ? "\\E" : "\\Q")) {
      quoted = !quoted;
      pattern.remove_prefix(2);
    } else if (quoted) {
      const std::string escape = Format("\\x{{{:x}}}", static_cast<std::uint32_t>(TakeCharacter(pattern)));
      out.append(escape.begin(), escape.end());
    } else {
      out += TakeCharacter(pattern);
      if (out.back() == '\\' && !pattern.empty()) out += TakeCharacter(pattern);
    }
  }
  return out;
}

class RegexCompiler {
 public:
  explicit RegexCompiler(std::string_view pattern)
      : pattern_(pattern), characters_(WithoutQuoting(pattern)), rest_(characters_) {}

  RegexProgram Compile() {
    Fragment whole = Alternatives();
    if (!rest_.empty()) Invalid("a ) closes no group");
    whole.steps.push_back({RegexStep::kMatch});
    for (RegexStep& step : whole.steps) {
      if (step.kind == RegexStep::kPreferNext || step.kind == RegexStep::kPreferDistant)
        step.operand = program_.choices++;
    }
    program_.steps = std::move(whole.steps);
    program_.round_depth = whole.round_depth;
    return std::move(program_);
  }

 private:
  [[noreturn]] void Invalid(std::string_view why) const {
    constexpr std::size_t kMaxBytesShown = 200;
    const std::string shown = pattern_.size() <= kMaxBytesShown ? Format(" '{}'", pattern_) : "";
    throw Problem(Format("cannot use the regular expression{}: {}", shown, why));
  }
  [[noreturn]] static void Lacks(std::string_view what) {
    Unsupported(Format("{} in a regular expression", what));
  }

  bool At(std::u32string_view text) const { return rest_.starts_with(text); }
  bool AtOneOf(std::u32string_view characters) const {
    return !rest_.empty() && characters.find(rest_[0]) != std::u32string_view::npos;
  }
  bool Accept(std::u32string_view text) {
    if (!At(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  char32_t Take() {
    if (rest_.empty()) Invalid("it ends in the middle of a group, a class or an escape");
    const char32_t character = rest_[0];
    rest_.remove_prefix(1);
    return character;
  }
  std::string TakeUntil(char32_t end) {
    std::string text;
    for (char32_t c = Take(); c != end; c = Take()) AppendCharacter(c, text);
    return text;
  }

  int TakeNumber(std::size_t base, int fewest_digits, int most_digits) {
    int value = 0;
    int count = 0;
    for (; count < most_digits && !rest_.empty(); ++count, rest_.remove_prefix(1)) {
      const std::size_t digit = std::min(std::u32string_view(U"0123456789abcdef").find(rest_[0]),
                                         std::u32string_view(U"0123456789ABCDEF").find(rest_[0]));
      if (digit >= base) break;
      value = value * static_cast<int>(base) + static_cast<int>(digit);
    }
    if (count < fewest_digits) Invalid("digits are missing from an escape or after a {");
    return value;
  }

  void Deepen() {
    if (++nesting_ > kMaxRegexNesting) Invalid(Format("it nests more than {} deep", kMaxRegexNesting));
  }

  void Append(Fragment& whole, const Fragment& part) const {
    if (whole.steps.size() + part.steps.size() > kMaxRegexSteps)
      Invalid(Format("with its repetitions written out, it has more than {} steps", kMaxRegexSteps));
    whole.steps.insert(whole.steps.end(), part.steps.begin(), part.steps.end());
    whole.may_be_empty &= part.may_be_empty;
    whole.round_depth = std::max(whole.round_depth, part.round_depth);
  }

  Fragment Alternatives() {
    Fragment whole;
    bool may_be_empty = false;
    std::vector<int> exits;
    while (true) {
      Fragment branch;
      while (!rest_.empty() && !AtOneOf(U"|)")) Append(branch, Term());
      const bool more = Accept(U"|");
      if (more) whole.steps.push_back({.kind = RegexStep::kPreferNext, .distance = branch.size() + 2});
      Append(whole, branch);
      may_be_empty |= branch.may_be_empty;
      if (!more) break;
      exits.push_back(whole.size());
      whole.steps.push_back({RegexStep::kJump});
    }
    for (const int exit : exits) whole.steps[exit].distance = whole.size() - exit;
    whole.may_be_empty = may_be_empty;
    return whole;
  }

  /// An atom, and how often it repeats.
  Fragment Term() {
    const std::optional<Fragment> atom = Atom();
    if (!atom) return {};
    if (Accept(U"*")) return Repeated(*atom, 0, kUnbounded);
    if (Accept(U"+")) return Repeated(*atom, 1, kUnbounded);
    if (Accept(U"?")) return Repeated(*atom, 0, 1);
    if (!Accept(U"{")) return *atom;
    const int fewest = TakeNumber(10, 1, 9);
    int most = fewest;
    if (Accept(U",")) most = At(U"}") ? kUnbounded : TakeNumber(10, 1, 9);
    if (!Accept(U"}") || (most != kUnbounded && most < fewest)) Invalid("a count is {n}, {n,} or {n,m}");
    return Repeated(*atom, fewest, most);
  }

  Fragment Repeated(const Fragment& body, int fewest, int most) {
    if (At(U"+")) Lacks("a possessive quantifier");
    const RegexStep::Kind choice = Accept(U"?") ? RegexStep::kPreferDistant : RegexStep::kPreferNext;
    Fragment whole;
    std::vector<int> exits;
    const auto add_exit = [&](RegexStep::Kind kind) {
      exits.push_back(whole.size());
      whole.steps.push_back({kind});
    };
    const int rounds = most == kUnbounded ? fewest + 1 : most;
    int last_round = 0;
    for (int round = 0; round < rounds; ++round) {
      last_round = whole.size();
      if (round >= fewest) add_exit(choice);
      if (body.may_be_empty) whole.steps.push_back({RegexStep::kBeginRound});
      Append(whole, body);
      if (body.may_be_empty) add_exit(RegexStep::kEndRound);
    }
    if (most == kUnbounded)
      whole.steps.push_back({.kind = RegexStep::kJump, .distance = last_round - whole.size()});
    for (const int exit : exits) whole.steps[exit].distance = whole.size() - exit;
    whole.may_be_empty = body.may_be_empty || fewest == 0;
    if (body.may_be_empty) ++whole.round_depth;
    return whole;
  }

  /// Nothing for a group that only sets flags.
  std::optional<Fragment> Atom() {
    if (AtOneOf(U"*+?{")) Invalid("a quantifier has nothing to repeat; a backslash makes it plain text");
    if (Accept(U"(")) return Group();
    if (Accept(U"[")) return OneOf(Class());
    if (Accept(U"^")) return Place(flags_.multiline ? Anchor::kLineStart : Anchor::kTextStart);
    if (Accept(U"$")) return Place(flags_.multiline ? Anchor::kLineEnd : Anchor::kLastLineEnd);
    if (Accept(U"\\A")) return Place(Anchor::kTextStart);
    if (Accept(U"\\z")) return Place(Anchor::kTextEnd);
    if (Accept(U"\\Z")) return Place(Anchor::kLastLineEnd);
    if (Accept(U"\\b")) return Place(Anchor::kWordEdge);
    if (Accept(U"\\B")) return Place(Anchor::kNoWordEdge);
    if (Accept(U".")) {
      return OneOf(
          CharacterSet::Ranges(flags_.dot_takes_all ? U"" : U"\n\n\r\r\x85\x85\x2028\x2029").Complement());
    }
    if (auto set = NamedSet()) return OneOf(std::move(*set));
    const char32_t character = Character();
    return OneOf(Range(character, character));
  }

  static Fragment Place(Anchor anchor) { return {.steps = {{RegexStep::kAnchor, static_cast<int>(anchor)}}}; }

  Fragment OneOf(CharacterSet set) {
    program_.sets.push_back(std::move(set));
    return {.steps = {{RegexStep::kCharacter, static_cast<int>(program_.sets.size()) - 1}},
            .may_be_empty = false};
  }

  CharacterSet Range(char32_t first, char32_t last) const {
    if (last < first) Invalid("a range of characters runs backwards");
    const CharacterSet set = CharacterSet::Range(first, last);
    return flags_.ignores_case ? set.InEitherCase() : set;
  }

  std::optional<Fragment> Group() {
    if (At(U"?=") || At(U"?!") || At(U"?<=") || At(U"?<!")) Lacks("look-around");
    if (At(U"?>")) Lacks("an atomic group");
    const RegexFlags outer = flags_;
    int number = 0;
    if (Accept(U"?<")) {
      number = ++program_.groups;
      if (!program_.named_groups.emplace(TakeUntil('>'), number).second) Invalid("two groups have one name");
    } else if (Accept(U"?")) {
      TakeFlags();
      // Flags that stand alone last to the end of the group around them.
      if (Take() == ')') return std::nullopt;
    } else {
      number = ++program_.groups;
    }
    Deepen();
    Fragment body = Alternatives();
    if (!Accept(U")")) Invalid("a group is never closed");
    --nesting_;
    flags_ = outer;
    if (number == 0) return body;
    body.steps.insert(body.steps.begin(), {RegexStep::kSave, 2 * number});
    body.steps.push_back({RegexStep::kSave, 2 * number + 1});
    return body;
  }

  void TakeFlags() {
    for (bool on = true; !AtOneOf(U":)");) {
      const char32_t letter = Take();
      if (letter == '-') {
        on = false;
      } else if (letter == 'i') {
        flags_.ignores_case = on;
      } else if (letter == 'm') {
        flags_.multiline = on;
      } else if (letter == 's') {
        flags_.dot_takes_all = on;
      } else {
        Lacks("a flag other than i, m and s");
      }
    }
  }

  /// From after the `[`. Members unite, `&&` intersects what is on its sides, and `^` negates the whole.
  CharacterSet Class() {
    Deepen();
    const bool negated = Accept(U"^");
    std::vector<CharacterSet> sides;
    do {
      if (At(U"&&") || (!sides.empty() && AtOneOf(U"]&"))) Lacks("&& with nothing on one side");
      // A `]` that comes first is a member.
      std::vector<CharacterSet> members{ClassMember()};
      while (!At(U"]") && !At(U"&&")) members.push_back(ClassMember());
      sides.push_back(CharacterSet::Union(std::move(members)));
    } while (Accept(U"&&"));
    Take();
    --nesting_;
    const CharacterSet set = CharacterSet::Intersection(std::move(sides));
    return negated ? set.Complement() : set;
  }

  CharacterSet ClassMember() {
    if (Accept(U"[")) return Class();
    if (auto set = NamedSet()) return std::move(*set);
    const char32_t first = Character();
    const bool is_range = !At(U"-]") && !At(U"-[") && Accept(U"-");
    return Range(first, is_range ? Character() : first);
  }

  /// Such as `\d` or `\p{Lu}`.
  std::optional<CharacterSet> NamedSet() {
    if (rest_.size() < 2 || rest_[0] != '\\') return std::nullopt;
    if (auto set = CharacterSet::OfEscape(rest_[1])) {
      rest_.remove_prefix(2);
      return set;
    }
    const bool negated = Accept(U"\\P");
    if (!negated && !Accept(U"\\p")) return std::nullopt;
    std::string name;
    if (Accept(U"{")) {
      name = TakeUntil('}');
    } else {
      AppendCharacter(Take(), name);
    }
    const auto set = CharacterSet::OfProperty(name, flags_.ignores_case);
    if (!set) Lacks(Format("the property {}", name));
    return negated ? set->Complement() : *set;
  }

  /// As it stands, or as an escape.
  char32_t Character() {
    if (!Accept(U"\\")) return Take();
    const char32_t letter = Take();
    constexpr std::u32string_view kLetters = U"aefnrt";
    constexpr std::u32string_view kControls = U"\a\x1b\f\n\r\t";
    if (const auto at = kLetters.find(letter); at != std::u32string_view::npos) return kControls[at];
    if (letter == 'c') return Take() ^ 0x40;
    if (letter == '0') return TakeNumber(8, 1, AtOneOf(U"0123") ? 3 : 2);
    if (letter == 'u') return Utf16Escape();
    if (letter == 'x') return HexadecimalEscape();
    if (letter == 'k' || (letter >= '1' && letter <= '9')) Lacks("a back-reference");
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z'))
      Lacks(Format("\\{} at that place", static_cast<char>(letter)));
    return letter;
  }

  char32_t HexadecimalEscape() {
    if (!Accept(U"{")) return TakeNumber(16, 2, 2);
    const char32_t character = TakeNumber(16, 1, 7);
    if (!Accept(U"}") || character > 0x10ffff) Invalid("\\x{...} names no character");
    return character;
  }

  /// A pair of surrogates is one character.
  char32_t Utf16Escape() {
    const char32_t high = TakeNumber(16, 4, 4);
    const std::u32string_view after = rest_;
    if (high < 0xd800 || high > 0xdbff || !Accept(U"\\u")) return high;
    const char32_t low = TakeNumber(16, 4, 4);
    if (low >= 0xdc00 && low <= 0xdfff) return 0x10000 + (high - 0xd800) * 0x400 + (low - 0xdc00);
    rest_ = after;
    return high;
  }

  std::string_view pattern_;
  std::u32string characters_;
  std::u32string_view rest_;
  RegexFlags flags_;
  int nesting_ = 0;
  RegexProgram program_;
};

}  // namespace

RegexProgram CompileRegex(std::string_view pattern) { return RegexCompiler(pattern).Compile(); }

}  // namespace upriver::dialect
