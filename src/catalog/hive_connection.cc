#include "catalog/hive_connection.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include <mutex>

#include "base/text.h"
#include "catalog/remote.h"

namespace upriver {
namespace {

namespace thrift = apache::thrift;

struct WantsSasl : std::exception {};

class MetastoreProtocol : public thrift::protocol::TBinaryProtocol {
 public:
  explicit MetastoreProtocol(std::shared_ptr<thrift::transport::TTransport> transport)
      : TBinaryProtocolT(std::move(transport), kMaxCatalogReplyBytes, kLongestList, /*strict_read=*/true,
                         /*strict_write=*/true) {}

  /// A server that expects SASL answers a plain call with the status BAD or ERROR, where a reply has 0x80.
  std::uint32_t readMessageBegin_virt(std::string& name, thrift::protocol::TMessageType& type,
                                      std::int32_t& sequence) override {
    std::uint32_t length = 1;
    const std::uint8_t* first = trans_->peek() ? trans_->borrow(nullptr, &length) : nullptr;
    if (first != nullptr && (*first == 3 || *first == 4)) throw WantsSasl();
    return readMessageBegin(name, type, sequence);
  }

 private:
  static constexpr int kLongestList = 1 << 20;
};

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

std::shared_ptr<thrift::transport::TTransport> HiveConnection::Connect() const {
  // Thrift would print each failure that it also throws.
  static std::once_flag silenced;
  std::call_once(silenced, [] { thrift::GlobalOutput.setOutputFunction([](const char*) {}); });
  std::string cause;
  for (const auto& [host, port] : servers_) {
    context_->ThrowIfCancelled();
    const auto socket = std::make_shared<thrift::transport::TSocket>(host, port);
    socket->setConnTimeout(Duration(kCatalogConnectTimeout).count());
    socket->setRecvTimeout(Duration(kCatalogReplyTimeout).count());
    socket->setSendTimeout(Duration(kCatalogReplyTimeout).count());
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
    hive::ThriftHiveMetastoreClient client(std::make_shared<MetastoreProtocol>(Connect()));
    // Without this, a metastore that checks permissions would check its own instead of the user's.
    std::vector<std::string> groups;
    client.set_ugi(groups, Context::user(), {});
    call(client);
  } catch (const WantsSasl&) {
    throw Error(ErrorCode::kUnsupported,
                Format("{} requires Kerberos (SASL), which upriver does not support", description_),
                "give the table's location instead, which DESCRIBE DETAIL shows in Spark");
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
    throw failure(
        ErrorCode::kStorage, Format("it gave no proper reply ({})", error.what()),
        "check that this is the metastore's plain Thrift port: upriver speaks neither Kerberos, TLS "
        "nor the framed transport");
  }
}

}  // namespace upriver
