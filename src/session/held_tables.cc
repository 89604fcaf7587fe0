#include "session/held_tables.h"

#include <algorithm>

#include "base/text.h"
#include "dialect/lexer.h"
#include "protocol/column_path.h"
#include "table/ref_spelling.h"

namespace upriver {
namespace {

/// The longest start, ending in a slash, that all the labels share.
std::size_t SharedFolderLength(const TableGroup& tables) {
  if (tables.size() == 0) return 0;
  const std::string& first = tables.label(0);
  const std::string& last = tables.label(tables.size() - 1);  // They are in order.
  const std::size_t shared = std::ranges::mismatch(first, last).in1 - first.begin();
  return first.substr(0, shared).rfind('/') + 1;
}

/// As short as a query can write it.
NameParts ShortName(const std::string& full_name, const DatabaseName& current) {
  NameParts parts = Split(full_name, '.');
  parts[2] = Join({parts.begin() + 2, parts.end()}, ".");
  parts.resize(3);
  if (parts[0] == current.catalog && parts[1] != "delta") parts.erase(parts.begin());
  return parts;
}

/// `orders` or `silver/orders` as a name, and anything less plain as nothing.
NameParts NameOfFolder(const std::string& label) {
  const NameParts parts = Split(Lower(label), '/');
  const auto is_plain = [](const std::string& part) { return SparkName(part) == part && part != "delta"; };
  return parts.size() <= 2 && std::ranges::all_of(parts, is_plain) ? parts : NameParts();
}

std::string NamePartText(const std::string& part) {
  const bool is_keyword =
      part != "default" && part != "delta" && std::ranges::count(Keywords(), Upper(part)) > 0;
  return is_keyword ? Format("`{}`", part) : SparkName(part);
}

}  // namespace

HeldTables::HeldTables(const TableSession& session, const TableGroup& tables) : engine_(session.engine()) {
  const std::size_t folder = SharedFolderLength(tables);
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const TableHandle& table = RequireUnpinned(tables.table(i));
    const std::string path = tables.label(i).substr(folder);
    NameParts name = table.name ? ShortName(*table.name, session.database()) : NameOfFolder(path);
    if (name.empty() || !by_name_.emplace(session.Qualify(name, session.database())->Text(), i).second)
      name = {"delta", table.root()};
    const std::string label = table.name ? Join(name, ".") : path;
    std::ranges::transform(name, name.begin(), NamePartText);
    members_.push_back({label, Join(name, "."), table});
    by_label_.emplace(label, i);
    by_location_.emplace(table.root(), i);
  }
}

const HeldTables::Member& HeldTables::Labelled(const std::string& label) const {
  const auto found = by_label_.find(label);
  if (found != by_label_.end()) return members_[found->second];
  throw Error(ErrorCode::kNotFound, Format("{} is not among the tables", label),
              "start upriver again on a pattern that matches it");
}

TableHandle HeldTables::OpenName(const TableName& name, const ContextPtr& context) const {
  return Open(by_name_, name.Text(), context);
}

TableHandle HeldTables::OpenPath(const std::string& path, const ContextPtr& context) const {
  return Open(by_location_, NormalizeLocation(path), context);
}

TableHandle HeldTables::Open(const Index& index, std::string text, const ContextPtr& context) const {
  const std::optional<Ref> pinned =
      index.contains(text) ? std::nullopt : TakeRefSuffix(text, context->zone());
  const auto found = index.find(text);
  if (found == index.end()) throw Refusal("open " + text);

  constexpr std::size_t kMostRemembered = 16;
  const std::lock_guard lock(mutex_);
  const std::size_t member = found->second;
  const auto kept = std::ranges::find_if(recent_, [&](const auto& entry) { return entry.first == member; });
  if (kept == recent_.end()) {
    recent_.emplace_front(member, members_[member].table.Afresh());
  } else {
    std::rotate(recent_.begin(), kept, kept + 1);
  }
  if (recent_.size() > kMostRemembered) recent_.pop_back();
  TableHandle table = recent_.front().second.For(context);
  table.pinned = pinned;
  return table;
}

Error HeldTables::Refusal(std::string_view action) const {
  constexpr std::size_t kMostNamed = 10;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < std::min(members_.size(), kMostNamed); ++i)
    names.push_back(members_[i].sql_name);
  if (members_.size() > kMostNamed) names.push_back(Format("and {} more", members_.size() - kMostNamed));
  return {ErrorCode::kDenied,
          Format("cannot {}: SQL here only reads the tables that upriver was started on", action),
          Format("those are {}; `upriver sql` can do the rest", Join(names))};
}

}  // namespace upriver
