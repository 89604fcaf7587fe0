#include "storage/lease.h"

#include "support/sandbox.h"

namespace upriver {
namespace {

using std::chrono::minutes;

TEST(LeaseTest, RenewsHalfWayAndRidesOutAnOutageButNotARefusal) {
  Sandbox sandbox;
  int grants = 0;
  std::optional<ErrorCode> failure;
  const auto lease = std::make_shared<CredentialLease>(sandbox.NewContext(), [&]() -> CredentialLease::Grant {
    if (failure) throw Error(*failure, "no grant");
    return {{{Setting::kAzureSas, "signature-" + std::to_string(++grants)}}, sandbox.now() + minutes(60)};
  });
  const StorageSettings settings({{"account_key", "my-own-key"}, {"skip_signature", "true"}}, lease);
  const auto after = [&](int wait) {
    sandbox.Advance(minutes(wait));
    lease->Renew();
    return settings.Get(Setting::kAzureSas);
  };
  EXPECT_EQ(after(0), "signature-1");
  EXPECT_EQ(after(29), "signature-1");
  EXPECT_EQ(after(1), "signature-2");
  EXPECT_EQ(settings.Get(Setting::kAzureKey), "");
  EXPECT_FALSE(settings.IsTrue(Setting::kAzureAnonymous));
  EXPECT_EQ(settings.Redact("bad signature-2"), "bad ***");

  failure = ErrorCode::kStorage;
  EXPECT_EQ(after(30), "signature-2");
  failure = ErrorCode::kDenied;
  EXPECT_REFUSED(after(15), kDenied, "no grant");
  failure = ErrorCode::kStorage;
  EXPECT_REFUSED(after(15), kStorage, "no grant");
}

}  // namespace
}  // namespace upriver
