#pragma once

#include <memory>

#include "write/transaction.h"

namespace upriver {

/// A change whose files are all written, so that only the commit is left to make.
struct StagedCommit {
  Version Commit() const { return transaction->Commit(operation); }

  std::unique_ptr<Transaction> transaction;  ///< Null if there is nothing to commit.
  Operation operation;
};

}  // namespace upriver
