#include "ops/investigate/changes.h"

#include <deque>
#include <thread>

#include "base/location.h"
#include "compare/change_result.h"
#include "compare/changes_plan.h"

namespace upriver {
namespace {

using Kind = CommitChanges::Kind;

/// Opens one stream after another: a commit that needs comparing, or a run of those that do not, which are
/// read together so that many small commits still keep all threads busy.
class ChangesReader {
 public:
  ChangesReader(TableHandle table, const ChangesOptions& options, MissingFeed missing_feed)
      : table_(std::move(table)),
        plan_(table_, options, missing_feed),
        codec_(plan_.definition().schema(), options.key),
        result_(table_.context(), plan_.definition().schema(), {kCommitVersion, kCommitTimestamp}) {
    Refill();
  }

  const ArrowSchemaPtr& schema() const { return result_.schema(); }
  const Type& table_columns() const { return plan_.definition().schema(); }

  Stream Next() {
    constexpr std::size_t kMostParts = 1024;
    while (pending_.empty()) {
      if (plan_.is_complete()) return nullptr;
      Pause();
      Refill();
    }
    if (pending_.front().kind == Kind::kToCompare) {
      const CommitChanges commit = Take();
      const RowDiff diff(table_, commit.InColumnsOf(plan_.definition()), codec_);
      return result_.Of({table_.shared_context(), diff}, StampOf(commit.version, commit.timestamp));
    }
    std::vector<Source::Part> parts;
    while (!pending_.empty() && pending_.front().kind != Kind::kToCompare && parts.size() < kMostParts) {
      const CommitChanges commit = Take();
      std::ranges::move(PartsOf(table_, result_, commit.kind, commit.InColumnsOf(plan_.definition()),
                                StampOf(commit.version, commit.timestamp)),
                        std::back_inserter(parts));
    }
    return result_.Read(table_, std::move(parts));
  }

 private:
  void Refill() { std::ranges::move(plan_.Next(), std::back_inserter(pending_)); }

  CommitChanges Take() {
    CommitChanges commit = std::move(pending_.front());
    pending_.pop_front();
    return commit;
  }

  void Pause() const {
    constexpr auto kTick = std::chrono::milliseconds(25);
    const int ticks = IsRemote(table_.root()) ? 40 : 8;
    for (int tick = 0; tick < ticks; ++tick) {
      table_.context().ThrowIfCancelled();
      std::this_thread::sleep_for(kTick);
    }
  }

  TableHandle table_;
  ChangesPlan plan_;
  RowCodec codec_;
  ChangeResult result_;
  std::deque<CommitChanges> pending_;
};

}  // namespace

ChangeFeed OpenChangeFeed(const TableHandle& table, const ChangesOptions& options, MissingFeed missing_feed) {
  const auto reader = std::make_shared<ChangesReader>(table, options, missing_feed);
  const Stream rows = Concatenate(reader->schema(), [reader] { return reader->Next(); });
  return {options.follow ? rows : Primed(rows), reader->table_columns()};
}

Stream Changes(const TableHandle& table, const ChangesOptions& options, MissingFeed missing_feed) {
  return OpenChangeFeed(table, options, missing_feed).rows;
}

}  // namespace upriver
