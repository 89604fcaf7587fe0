#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "scan/source.h"

namespace upriver {

/// Sources with the same columns, one after another.
class ChainedSource : public Source {
 public:
  ChainedSource(Type schema, std::vector<SourcePtr> links)
      : schema_(std::move(schema)), links_(std::move(links)) {}

  const Type& schema() const override { return schema_; }
  bool is_remote() const override { return !links_.empty() && links_[0]->is_remote(); }

  std::int64_t EstimatedRows() const override {
    std::int64_t rows = 0;
    for (const SourcePtr& link : links_) rows += link->EstimatedRows();
    return rows;
  }

  std::vector<Part> Plan(const std::vector<int>& columns, const Predicate& predicate) const override {
    std::vector<Part> parts;
    for (const SourcePtr& link : links_)
      std::ranges::move(link->Plan(columns, predicate), std::back_inserter(parts));
    return parts;
  }

 private:
  Type schema_;
  std::vector<SourcePtr> links_;
};

}  // namespace upriver
