#include "base/time.h"

#include <gtest/gtest.h>

namespace upriver {
namespace {

using namespace std::chrono_literals;

std::string Normalized(std::string_view text, const char* zone = "UTC") {
  const Zone utc;
  const auto micros = ParseTimestamp(text, Zone::Find(zone).value());
  return micros ? FormatTimestamp(*micros, &utc) : "invalid";
}

TEST(Timestamps, TakeSparksSpellings) {
  EXPECT_EQ(Normalized("2024"), "2024-01-01T00:00:00.000Z");
  EXPECT_EQ(Normalized("2024-2-9 7"), "2024-02-09T07:00:00.000Z");
  EXPECT_EQ(Normalized("2024-01-05T10:00:00.1234567+02:00"), "2024-01-05T08:00:00.123456Z");
  EXPECT_EQ(Normalized("2024-01-05 10:00 -0530"), "2024-01-05T15:30:00.000Z");
  EXPECT_EQ(Normalized("2024-07-01 12:00 Europe/Paris"), "2024-07-01T10:00:00.000Z");
  EXPECT_EQ(Normalized("+290000-12-30 23:00"), "+290000-12-30T23:00:00.000Z");
  EXPECT_EQ(Normalized("1969-12-31 23:59:59.999999"), "1969-12-31T23:59:59.999999Z");
}

TEST(Timestamps, RefuseWhatIsNoTime) {
  for (const char* text :
       {"", "2023-02-29", "2024-13-01", "2024-01-01 24:00", "01/02/2024", "2024-01-01 10:00 Mars"}) {
    EXPECT_EQ(Normalized(text), "invalid") << text;
  }
}

TEST(Timestamps, ResolveClockChangesAsSparkDoes) {
  EXPECT_EQ(Normalized("2024-10-27 02:30", "Europe/Paris"), "2024-10-27T00:30:00.000Z");
  EXPECT_EQ(Normalized("2024-03-31 02:30", "Europe/Paris"), "2024-03-31T01:30:00.000Z");
}

TEST(Durations, HaveSeveralSpellings) {
  for (const char* text : {"30 days", "interval 30 days", "INTERVAL 720 hours", "4 weeks 2 day", "30d"}) {
    EXPECT_EQ(ParseDuration(text), Duration(720h)) << text;
  }
  for (const char* text : {"banana", "", "interval", "30", "1 month", "-1 day", "nan days"}) {
    EXPECT_EQ(ParseInterval(text), std::nullopt) << text;
  }
  EXPECT_EQ(ParseDuration("7 years"), Duration(2557 * 24h));
  EXPECT_EQ(ParseDuration("1 month"), Duration(31 * 24h));
}

}  // namespace
}  // namespace upriver
