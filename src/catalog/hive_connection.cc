#include "catalog/hive_connection.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include <array>
#include <mutex>

#include "base/text.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

namespace thrift = apache::thrift;

constexpr int kLongestList = 1 << 20;

std::pair<std::string, int> ParseServer(std::string_view url) {
  constexpr std::string_view kScheme = "thrift://";
  constexpr int kDefaultPort = 9083;
  if (!Lower(url).starts_with(kScheme)) throw BadCatalogUrl();
  std::string_view host = url.substr(kScheme.size());
  if (host.ends_with('/')) host.remove_suffix(1);
  std::optional<std::int64_t> port = kDefaultPort;
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    port = ParseInt(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("/@?# ") != std::string_view::npos ||
      !(port > 0 && port <= UINT16_MAX)) {
    throw BadCatalogUrl();
  }
  return {std::string(host), static_cast<int>(*port)};
}

/// Hive has no exception of its own for a refusal, and passes on those of Hadoop and its authorizers as text.
bool IsRefusal(const std::string& message) {
  const std::string lowered = Lower(message);
  for (const char* words : {"accesscontrolexception", "permission denied", "authorizationexception",
                            "access denied", "accessdenied", "does not have privileges"}) {
    if (lowered.find(words) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

HiveConnection::HiveConnection(ContextPtr context, const std::string& url)
    : context_(std::move(context)), description_("the Hive metastore " + url) {
  for (const std::string& one : Split(url, ',')) servers_.push_back(ParseServer(Trim(one)));
}

std::shared_ptr<thrift::transport::TTransport> HiveConnection::Connect(Duration reply_timeout) const {
  // Thrift would print each failure that it also throws.
  static std::once_flag silenced;
  std::call_once(silenced, [] { thrift::GlobalOutput.setOutputFunction([](const char*) {}); });
  std::string cause;
  for (const auto& [host, port] : servers_) {
    context_->ThrowIfCancelled();
    const auto socket = std::make_shared<thrift::transport::TSocket>(host, port);
    socket->setConnTimeout(Duration(kCatalogConnectTimeout).count());
    socket->setRecvTimeout(reply_timeout.count());
    socket->setSendTimeout(reply_timeout.count());
    try {
      socket->open();
      return std::make_shared<thrift::transport::TBufferedTransport>(socket);
    } catch (const thrift::TException& error) {
      cause = error.what();
    }
  }
  throw Error(ErrorCode::kStorage, Format("{} is unreachable: {}", description_, cause),
              "check the host, the port and the network");
}

bool HiveConnection::WantsSasl() const {
  // Such a server just hangs up on a plain call. Offered a mechanism that it lacks, it says BAD.
  constexpr std::array<std::uint8_t, 9> kStart = {1, 0, 0, 0, 4, 'N', 'O', 'N', 'E'};
  constexpr std::uint8_t kBad = 3;
  try {
    const auto transport = Connect(kCatalogConnectTimeout);
    transport->write(kStart.data(), kStart.size());
    transport->flush();
    std::uint8_t status = 0;
    transport->readAll(&status, 1);
    return status == kBad;
  } catch (const thrift::TException&) {
    return false;
  }
}

void HiveConnection::Call(const std::string& action,
                          const std::function<void(hive::ThriftHiveMetastoreIf&)>& call) const {
  const auto failure = [&](ErrorCode code, const std::string& text, const char* hint = "") {
    if (IsRefusal(text)) {
      return Error(ErrorCode::kDenied, Format("cannot {}: {} denied it: {}", action, description_, text),
                   "ask its administrator for access");
    }
    return Error(code, Format("cannot {} in {}: {}", action, description_, text), hint);
  };
  try {
    hive::ThriftHiveMetastoreClient client(std::make_shared<thrift::protocol::TBinaryProtocol>(
        Connect(kCatalogReplyTimeout), kMaxCatalogReplyBytes, kLongestList, /*strict_read=*/true,
        /*strict_write=*/true));
    // Without this, a metastore that checks permissions would check its own instead of the user's.
    std::vector<std::string> groups;
    client.set_ugi(groups, Context::user(), {});
    call(client);
  } catch (const hive::NoSuchObjectException& error) {
    throw failure(ErrorCode::kNotFound, error.message, "SHOW DATABASES and SHOW TABLES list the names");
  } catch (const hive::AlreadyExistsException& error) {
    throw failure(ErrorCode::kAlreadyExists, error.message);
  } catch (const hive::InvalidObjectException& error) {
    throw failure(ErrorCode::kInvalidArgument, error.message);
  } catch (const hive::InvalidOperationException& error) {
    throw failure(ErrorCode::kInvalidArgument, error.message);
  } catch (const hive::MetaException& error) {
    throw failure(ErrorCode::kStorage, error.message, "the metastore's own log says more");
  } catch (const thrift::TApplicationException& error) {
    throw failure(ErrorCode::kStorage, error.what(), "upriver needs Hive 2.3 or later");
  } catch (const thrift::TException& error) {
    context_->ThrowIfCancelled();
    if (WantsSasl()) {
      throw Error(ErrorCode::kUnsupported,
                  Format("{} requires Kerberos (SASL), which upriver does not support", description_),
                  "give the table's location instead, which DESCRIBE DETAIL shows in Spark");
    }
    throw failure(ErrorCode::kStorage, Format("it gave no proper reply ({})", error.what()),
                  "check that this is the metastore's plain Thrift port: upriver speaks neither TLS "
                  "nor the framed transport");
  }
}

}  // namespace upriver
