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
constexpr int kBadDay = 9;
constexpr int kOrdersADay = 60;

/// Runs statements as the shop's jobs would have, each at its own time.
class Shop {
 public:
  explicit Shop(Options options)
      : start_(std::chrono::floor<std::chrono::hours>(std::chrono::system_clock::now()) -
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

  void Run(const char* user, const std::string& message, const std::string& statements) {
    setenv(kUserVariable, user, 1);
    session_->With({.message = message}).Sql(statements);
    now_ = now_.load() + std::chrono::minutes(7);
  }
  const Session& session() const { return *session_; }

 private:
  static constexpr const char* kUserVariable = "UPRIVER_USER";

  Time start_;
  std::atomic<Time> now_;
  std::optional<std::string> real_user_;
  std::optional<Session> session_;
};

/// The times of commits are then those of the shop's clock, and not of their files.
std::string PropertiesWithKey(std::string_view key) {
  return Format(
      "TBLPROPERTIES ('upriver.key' = '{}', delta.enableInCommitTimestamps = true, "
      "delta.deletedFileRetentionDuration = 'interval 30 days')",
      key);
}

void OpenShop(Shop& shop) {
  shop.Run("setup", "", "CREATE DATABASE shop");
  shop.Run("setup", "Import the customers",
           Format(R"(
      CREATE TABLE shop.customers {} AS
      SELECT id AS customer_id, concat('customer', id, '@example.com') AS email,
             named_struct('city', element_at(array('Lyon', 'Oslo', 'Leeds', 'Porto'), int(id % 4) + 1),
                          'postcode', string(10000 + id * 137)) AS address,
             if(id % 5 = 0, 'gold', 'basic') AS tier
      FROM range(1, 41))",
                  PropertiesWithKey("customer_id")));
  shop.Run("setup", "Import the products",
           Format(R"(
      CREATE TABLE shop.products {} AS
      SELECT * FROM VALUES ('paddle', 34.50, array('wood')), ('dry bag', 18.00, array('blue', '20 l')),
                           ('canoe', 890.00, array('2 seats')) AS t(product, price, labels))",
                  PropertiesWithKey("product")));
  shop.Run("setup", "Create the table",
           Format(R"(
      CREATE TABLE shop.orders (order_id BIGINT, customer_id BIGINT, day DATE, country STRING, status STRING,
                                total DECIMAL(10, 2)) {})",
                  PropertiesWithKey("order_id")));
}

void TradeForADay(Shop& shop, int day) {
  const int first = 1000 + day * kOrdersADay;
  shop.SetClock(day, 2);
  shop.Run("loader", "Nightly load",
           Format(R"(
      INSERT INTO shop.orders
      SELECT id, id * 7 % 40 + 1, DATE '{}', element_at(array('FR', 'NO', 'GB', 'PT'), int(id % 4) + 1), 'paid',
             (1500 + id * 3571 % 9000) / 100
      FROM range({}, {}))",
                  shop.today(), first, first + kOrdersADay - day * 5 % 7));
  if (day == 0) return;
  shop.SetClock(day, 15);
  shop.Run(
      "shipping", "Ship yesterday's orders",
      Format("UPDATE shop.orders SET status = 'shipped' WHERE status = 'paid' AND order_id < {}", first));
}

void TryNewTiers(Shop& shop) {
  shop.session().Open("shop.customers").CreateBranch("new-tiers");
  shop.Run("marketing", "Add a silver tier",
           "SET upriver.branch = `new-tiers`; UPDATE shop.customers SET tier = 'silver' WHERE customer_id % "
           "6 = 1; "
           "RESET upriver.branch");
  shop.Run("support", "Upgrade after a late delivery",
           "UPDATE shop.customers SET tier = 'gold' WHERE customer_id = 7");
}

}  // namespace

void BuildDemoLake(const std::string& folder, const Options& options) {
  Shop shop({.timezone = options.timezone, .warehouse = folder, .cancelled = options.cancelled});
  OpenShop(shop);
  for (int day = 0; day < kDays; ++day) {
    TradeForADay(shop, day);
    if (day == 3)
      shop.Run("support", "Change of address",
               "UPDATE shop.customers SET address.city = 'Bergen' WHERE customer_id = 5");
    if (day == 5)
      shop.Run("marketing", "Autumn prices",
               "UPDATE shop.products SET price = 29.90 WHERE product = 'paddle'");
    if (day == 6) shop.session().Open("shop.orders").AddTag("week-close");
    if (day == kBadDay)
      shop.Run("billing", "Normalise currency units",
               "UPDATE shop.orders SET total = total * 100 WHERE country = 'NO'");
    if (day == 10) TryNewTiers(shop);
  }
}

}  // namespace upriver::cli
