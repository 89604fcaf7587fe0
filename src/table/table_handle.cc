#include "table/table_handle.h"

#include <algorithm>

#include "base/text.h"
#include "storage/discarding_store.h"

namespace upriver {
namespace {

std::int64_t TableMemoryBytes(const Context& context) {
  constexpr std::int64_t kMostBytes = 512 << 20;
  const std::int64_t limit = context.options().memory_limit_bytes;
  return limit > 0 ? std::min(limit / 8, kMostBytes) : kMostBytes;
}

}  // namespace

TableHandle::TableHandle(ContextPtr context, StorePtr store, const std::string& root,
                         std::shared_ptr<Engine> engine, ManagingCatalogPtr catalog)
    : context_(std::move(context)),
      store_(std::move(store)),
      engine_(std::move(engine)),
      catalog_(std::move(catalog)),
      table_(std::make_shared<SharedTable>(store_, root, catalog_, TableMemoryBytes(*context_),
                                           context_->options().archive, Reach::kArchive)) {}

TableHandle TableHandle::Another(StorePtr store, const std::string& root) const {
  TableHandle other(context_, std::move(store), root, engine_, catalog_);
  // Its store still throws files away, so a catalog must not be told of them.
  other.is_rehearsal_ = is_rehearsal_;
  return other;
}

TableHandle TableHandle::For(ContextPtr context) const {
  TableHandle other = *this;
  other.context_ = std::move(context);
  return other;
}

TableHandle TableHandle::Afresh(Reach reach) const {
  TableHandle other = *this;
  other.table_ = std::make_shared<SharedTable>(store_, root(), catalog_, TableMemoryBytes(*context_),
                                               context_->options().archive, reach);
  return other;
}

TableHandle TableHandle::Rehearsal() const {
  if (is_rehearsal_) return *this;
  Options options = context_->options();
  options.read_only = false;
  TableHandle other = For(context_->With(std::move(options)));
  other.store_ = MakeDiscardingStore(store_);
  other.is_rehearsal_ = true;
  return other.Afresh();
}

void TableHandle::PublishCommits() const {
  if (!is_rehearsal_) log().Publish();
}

StatePtr TableHandle::LatestIfExists() const {
  try {
    return Latest();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) throw;
    return nullptr;
  }
}

Ref OneRef(const TableHandle& table, const Ref& given) {
  if (table.pinned && given.is_given()) {
    throw Error(ErrorCode::kInvalidArgument, Format("two versions are named for {}", table.root()),
                "give either the @ suffix or the other one");
  }
  return table.pinned.value_or(given);
}

const TableHandle& RequireUnpinned(const TableHandle& table) {
  if (!table.pinned) return table;
  throw Error(ErrorCode::kInvalidArgument,
              Format("a past version of {} can only be read", table.name.value_or(table.root())),
              "leave out the @ suffix");
}

}  // namespace upriver
