#pragma once

#include <ThriftHiveMetastore.h>

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/context.h"

namespace upriver {

/// Makes calls to a Hive metastore, each on a connection of its own, so that none goes stale in a long shell.
class HiveConnection {
 public:
  HiveConnection(ContextPtr context, const std::string& url);

  const std::string& description() const { return description_; }
  /// Every failure becomes an `Error`; kNotFound is for an absent object alone. `action` completes "cannot
  /// ...".
  void Call(const std::string& action, const std::function<void(hive::ThriftHiveMetastoreIf&)>& call) const;

 private:
  std::shared_ptr<apache::thrift::transport::TTransport> Connect(Duration reply_timeout) const;
  bool WantsSasl() const;

  ContextPtr context_;
  std::vector<std::pair<std::string, int>> servers_;
  std::string description_;
};

}  // namespace upriver
