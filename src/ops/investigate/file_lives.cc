#include "ops/investigate/file_lives.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "compare/alignment.h"
#include "compare/commit_effect.h"
#include "protocol/file_key.h"

namespace upriver {
namespace {

class FileFollower {
 public:
  FileFollower(const TableHandle& table, FileLives& lives) : table_(table), lives_(lives) {}

  /// Moves on to a state, whatever came before it.
  void Reach(const TableState& state, std::int64_t point) {
    for (const auto& [key, index] : live_) lives_.files[index].spans.back().to = point;
    live_.clear();
    See(state.shared_definition());
    state.Files(table_.context(), FileDetail::kStatistics).ForEach([&](const DataFile& file) {
      Add(file, point);
    });
  }

  /// `point` is the first one that has the commit's effect.
  void Apply(const Commit& commit, std::int64_t point) {
    See(commit.definition());
    std::unordered_map<std::string, std::pair<const DataFile*, std::size_t>> gone;
    for (const FileDiff* diff : {&commit.changed, &commit.rearranged}) {
      for (const DataFile& file : diff->before.files) {
        const auto left = live_.extract(FileKey(file));
        if (!left) continue;
        lives_.files[left.mapped()].spans.back().to = point;
        gone[PathKey(file)] = {&file, left.mapped()};
      }
    }
    for (const FileDiff* diff : {&commit.changed, &commit.rearranged}) {
      for (const DataFile& file : diff->after.files) {
        const auto was = gone.extract(PathKey(file));
        if (!was || !HideRows(*was.mapped().first, file, was.mapped().second, point)) Add(file, point);
      }
    }
  }

 private:
  void See(const DefinitionPtr& definition) {
    if (definition_ && definition_->schema() == definition->schema() &&
        definition_->mapping() == definition->mapping() &&
        definition_->metadata().partition_columns == definition->metadata().partition_columns) {
      return;
    }
    definition_ = definition;
    lives_.columns = WideEnoughFor(*definition, lives_.columns);
    const Alignment alignment(*definition, *lives_.columns);
    // A column that an earlier version had and this one lacks has come back since.
    std::size_t present = 0;
    for (std::size_t i = 0; i < alignment.target.fields.size(); ++i) present += alignment.Has(i) ? 1 : 0;
    lives_.rereads_files |= alignment.revives_column || present < most_present_;
    most_present_ = std::max(most_present_, present);
  }

  void Add(const DataFile& file, std::int64_t point) {
    const auto [known, is_new] = ever_.try_emplace(FileKey(file), lives_.files.size());
    if (is_new || !lives_.files[known->second].hidden.empty() ||
        lives_.files[known->second].definition != definition_) {
      known->second = lives_.files.size();
      lives_.files.push_back({file, definition_, {}, {}});
    }
    lives_.files[known->second].spans.push_back({point, lives_.points});
    live_[known->first] = known->second;
  }

  /// False if the new deletion vector also brings rows back.
  bool HideRows(const DataFile& before, const DataFile& after, std::size_t index, std::int64_t point) {
    const RowSet was_hidden = table_.files().HiddenRows(before);
    const RowSet is_hidden = table_.files().HiddenRows(after);
    if (!was_hidden.Without(is_hidden).empty()) return false;
    lives_.files[index].hidden.emplace_back(point, is_hidden.Without(was_hidden));
    lives_.files[index].spans.back().to = lives_.points;
    live_[FileKey(after)] = index;
    return true;
  }

  const TableHandle& table_;
  FileLives& lives_;
  DefinitionPtr definition_;
  std::size_t most_present_ = 0;
  std::unordered_map<std::string, std::size_t> live_;  ///< By the key that each has now.
  std::unordered_map<std::string, std::size_t> ever_;  ///< By the key with which each joined.
};

}  // namespace

FileLives FollowFiles(const TableHandle& table, const LogListing& listing,
                      const std::vector<Version>& versions, const DefinitionPtr& columns) {
  FileLives lives{.last_version = versions.empty() ? 0 : versions.back(),
                  .points = std::ssize(versions),
                  .columns = columns};
  FileFollower follower(table, lives);
  // Commits are followed through each run of consecutive versions, and the others are stepped over.
  for (std::int64_t first = 0, last = 0; first < lives.points; first = ++last) {
    while (last + 1 < lives.points && versions[last + 1] == versions[last] + 1 &&
           listing.FindCommit(versions[last + 1]) != nullptr) {
      ++last;
    }
    follower.Reach(*table.At(listing, versions[first]), first);
    const auto apply = [&](const Commit& commit) {
      follower.Apply(commit, first + commit.version() - versions[first]);
    };
    if (!ForEachCommit(table, listing, {versions[first] + 1, versions[last]}, apply).empty()) {
      lives.rereads_files = true;
    }
  }
  return lives;
}

}  // namespace upriver
