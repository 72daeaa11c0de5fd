#include "advisor/base/error.hpp"
#include "advisor/output/wording.hpp"
#include "catch.hpp"

using namespace advisor;

TEST_CASE("a finding's details fill its sentence") {
  const std::vector<std::string> clouds = {"aws", "gcp"};
  CHECK(sentence_of({"not-sold-by-cloud", {{"clouds", clouds}, {"instances", "g5"}}}) ==
        "aws or gcp does not sell g5");
  CHECK_THAT(sentence_of({"none-in-region", {{"regions", std::vector<std::string>()}}}),
             Catch::Contains("sold in the default regions"));
  CHECK_THAT(sentence_of({"none-in-region", {{"regions", clouds}}}),
             Catch::Contains("sold in aws, gcp;"));
  CHECK_THAT(sentence_of({"over-budget", {{"usd", 1234.5}, {"percent", 90}, {"asked", 5}}}),
             Catch::Contains("at 90% confidence, over the budget of $5.00"));
}

TEST_CASE("braces in a user's text stay text") {
  CHECK(sentence_of({"not-sold-by-cloud", {{"clouds", "{0:x"}, {"instances", "{clouds}"}}}) ==
        "{0:x does not sell {clouds}");
  CHECK(sentence_of(as_worded("as {saved}")) == "as {saved}");
}

TEST_CASE("an error carries its finding, and says its sentence") {
  const InputError error({"not-sold-by-cloud", {{"clouds", "aws"}, {"instances", "a2"}}, "cloud"});
  CHECK(std::string(error.what()) == "aws does not sell a2");
  CHECK(error.finding().field == "cloud");
  CHECK(error.finding().severity == Severity::error);
}
