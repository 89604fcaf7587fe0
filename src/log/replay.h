#pragma once

#include <string>
#include <unordered_map>

#include "log/key_set.h"
#include "protocol/actions.h"
#include "protocol/file_key.h"

// Replay has one rule: of all the adds and removes of one `FileKey`, the last stands. That holds within a
// commit too, where the protocol forbids a second one and Spark takes the later line.
//
// So the files of one version are found newest action first, keeping each action whose key is new; `LogTail`
// does that in columns. Whoever follows a table from version to version applies the same rule to each commit
// alone, and then moves `LiveFiles` on by what is left of it.

namespace upriver {

/// Is shown file actions newest first, and says which of them stand.
class StandingActions {
 public:
  explicit StandingActions(std::size_t most_actions) : decided_(most_actions) {}

  /// A key that does not outlive this object must be `transient`.
  bool Stands(std::string_view key, bool transient) { return decided_.Insert(key, transient); }
  /// Whether an action shown so far overrides every older one of this key.
  bool Overrides(std::string_view key) const { return decided_.Contains(key); }

 private:
  KeySet decided_;
};

/// One commit's actions, less each add or remove that a later line of it overrides.
Actions WithoutOverridden(Actions commit);

/// The files of a table as its commits go by, each with what the follower wants to remember of it.
template <typename Note, template <typename...> typename Map = std::unordered_map>
struct LiveFiles {
  /// `commit` is as `CommitLog` reads it. Calls `leave(remove, note)` for each live file that it removes, and
  /// then `join(add, note, is_new)` for each that it adds, where `is_new` is false if the file was live
  /// already.
  template <typename Leave, typename Join>
  void Apply(const Actions& commit, const Leave& leave, const Join& join) {
    for (const DataFile& remove : commit.removes) {
      if (const auto entry = by_key.extract(FileKey(remove))) leave(remove, entry.mapped());
    }
    for (const DataFile& add : commit.adds) {
      const auto [entry, is_new] = by_key.try_emplace(FileKey(add));
      join(add, entry->second, is_new);
    }
  }

  Map<std::string, Note> by_key;
};

}  // namespace upriver
