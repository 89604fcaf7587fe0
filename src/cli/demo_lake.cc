#include "cli/demo_lake.h"

#include <atomic>
#include <cstdlib>
#include <optional>

#include "base/text.h"
#include "sql/sql_session.h"
#include "upriver/session.h"

namespace upriver::cli {
namespace {

constexpr int kDays = 12;
constexpr int kOrdersADay = 60;

/// Runs statements as the shop's jobs would have, each at its own time. Its tables go by their paths, since a
/// name could end up in the user's own catalog.
class Shop {
 public:
  Shop(std::string folder, Options options)
      : folder_(std::move(folder)),
        start_(std::chrono::floor<std::chrono::hours>(std::chrono::system_clock::now()) -
               std::chrono::days(kDays)),
        now_(start_) {
    if (const char* user = std::getenv(kUserVariable)) real_user_ = user;
    setenv(kUserVariable, "setup", 1);
    const auto context = std::make_shared<Context>(std::move(options), [this] { return now_.load(); });
    session_.emplace(std::make_shared<SqlSession>(context, MakeStore(context)));
  }
  Shop(const Shop&) = delete;
  ~Shop() {
    session_.reset();
    if (real_user_) {
      setenv(kUserVariable, real_user_->c_str(), 1);
    } else {
      unsetenv(kUserVariable);
    }
  }

  void SetClock(int day, int hour) { now_ = start_ + std::chrono::days(day) + std::chrono::hours(hour); }
  std::string today() const {
    return FormatDate(std::chrono::floor<std::chrono::days>(now_.load()).time_since_epoch().count());
  }

  std::string Name(std::string_view table) const {
    return Format("delta.`{}/{}`", Join(Split(folder_, '`'), "``"), table);
  }
  Table Open(std::string_view table) const { return session_->Open(Name(table)); }

  void Run(const char* user, const std::string& message, const std::string& statements) {
    setenv(kUserVariable, user, 1);
    session_->With({.message = message}).Sql(statements);
    now_ = now_.load() + std::chrono::minutes(7);
  }
  void Update(const char* user, const std::string& message, std::string_view table, std::string_view change) {
    Run(user, message, Format("UPDATE {} SET {}", Name(table), change));
  }
  /// With in-commit timestamps, the times of commits are those of the shop's clock and not of their files.
  void Create(std::string_view table, std::string_view key, std::string_view columns, std::string_view rows) {
    Run("setup", Format("Create {}", table),
        Format(
            "CREATE TABLE {} {} TBLPROPERTIES ('upriver.key' = '{}', delta.enableInCommitTimestamps = true, "
            "delta.deletedFileRetentionDuration = 'interval 30 days') {}",
            Name(table), columns, key, rows));
  }

 private:
  static constexpr const char* kUserVariable = "UPRIVER_USER";

  std::string folder_;
  Time start_;
  std::atomic<Time> now_;
  std::optional<std::string> real_user_;
  std::optional<Session> session_;
};

void OpenShop(Shop& shop) {
  shop.Create("customers", "customer_id", "", R"(AS
      SELECT id AS customer_id, concat('customer', id, '@example.com') AS email,
             named_struct('city', element_at(array('Lyon', 'Oslo', 'Leeds', 'Porto'), int(id % 4) + 1),
                          'postcode', string(10000 + id * 137)) AS address,
             if(id % 5 = 0, 'gold', 'basic') AS tier
      FROM range(1, 41))");
  shop.Create("products", "product", "", R"(AS
      SELECT * FROM VALUES ('paddle', 34.50, array('wood')), ('dry bag', 18.00, array('blue', '20 l')),
                           ('canoe', 890.00, array('2 seats')) AS t(product, price, labels))");
  shop.Create(
      "orders", "order_id",
      "(order_id BIGINT, customer_id BIGINT, day DATE, country STRING, status STRING, total DECIMAL(10, 2))",
      "");
}

void TradeForADay(Shop& shop, int day) {
  constexpr std::string_view kNewOrder =
      "id, id * 7 % 40 + 1, day, element_at(array('FR', 'NO', 'GB', 'PT'), int(id % 4) + 1), 'paid', "
      "(1500 + id * 3571 % 9000) / 100";
  const int first = 1000 + day * kOrdersADay;
  const int end = first + kOrdersADay - day * 5 % 7;
  shop.SetClock(day, 2);
  shop.Run("loader", "Nightly load",
           Format("INSERT INTO {} SELECT {} FROM (SELECT id, DATE '{}' AS day FROM range({}, {}))",
                  shop.Name("orders"), kNewOrder, shop.today(), first, end));
  if (day == 0) return;
  shop.SetClock(day, 15);
  shop.Update("shipping", "Ship yesterday's orders", "orders",
              Format("status = 'shipped' WHERE status = 'paid' AND order_id < {}", first));
}

void TryNewTiers(Shop& shop) {
  shop.Open("customers").CreateBranch("tiers");
  shop.Run("marketing", "Add a silver tier",
           Format("SET upriver.branch = tiers; UPDATE {} SET tier = 'silver' WHERE customer_id % 6 = 1; "
                  "RESET upriver.branch",
                  shop.Name("customers")));
  shop.Update("support", "Upgrade after a late delivery", "customers", "tier = 'gold' WHERE customer_id = 7");
}

}  // namespace

void BuildDemoLake(const std::string& folder, const Options& options) {
  Shop shop(folder, {.timezone = options.timezone, .cancelled = options.cancelled});
  OpenShop(shop);
  for (int day = 0; day < kDays; ++day) {
    TradeForADay(shop, day);
    if (day == 3)
      shop.Update("support", "Change of address", "customers",
                  "address.city = 'Bergen' WHERE customer_id = 5");
    if (day == 5)
      shop.Update("marketing", "New prices", "products", "price = 29.90 WHERE product = 'paddle'");
    if (day == 6) shop.Open("orders").AddTag("week-close");
    if (day == 9)  // The bad commit.
      shop.Update("billing", "Normalise currency units", "orders",
                  "total = total * 100 WHERE country = 'NO'");
    if (day == 10) TryNewTiers(shop);
  }
}

}  // namespace upriver::cli
