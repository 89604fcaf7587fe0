#pragma once

#include <string>

#include "write/transaction.h"

namespace upriver {

/// Spark's rules for whether a transaction may still commit after another commit took its version.
class ConflictCheck {
 public:
  ConflictCheck(const Transaction& loser, Version version, const Actions& winner)
      : loser_(loser), version_(version), winner_(winner) {}

  /// Throws kConflict, naming the winner, unless it may.
  void Run() const;

 private:
  void CheckDefinition() const;
  void CheckTransactions() const;
  void CheckAppends() const;
  void CheckRemoves() const;
  [[noreturn]] void Fail(const std::string& reason) const;

  const Transaction& loser_;
  Version version_;
  const Actions& winner_;
};

}  // namespace upriver
