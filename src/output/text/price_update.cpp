#include "advisor/output/layout.hpp"
#include "advisor/output/listings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr std::size_t rows_shown = 20;
constexpr std::size_t names_shown = 12;

std::vector<std::string> listed(const std::set<std::string>& names) {
  return {names.begin(), names.end()};
}

std::string some_of(const std::set<std::string>& names) {
  std::vector<std::string> first = listed(names);
  first.resize(std::min(first.size(), names_shown));
  return join(first, ", ") + (names.size() > names_shown
                                  ? fmt::format(" and {} more", names.size() - names_shown)
                                  : "");
}

std::string feeds_table(const std::vector<FeedTally>& feeds) {
  std::vector<std::vector<std::string>> rows;
  for (const FeedTally& tally : feeds) {
    const std::string failed =
        tally.as_of.empty() ? "failed" : fmt::format("{} failed", tally.failed_regions.size());
    rows.push_back({tally.cloud, tally.feed, tally.as_of, format_number(tally.same),
                    format_number(tally.changed), format_number(tally.added),
                    format_number(tally.held), format_number(tally.outdated),
                    tally.failure.empty() ? "" : failed});
  }
  return table({{"Cloud"},
                {"Feed"},
                {"As of"},
                {"Same", true},
                {"Changed", true},
                {"New", true},
                {"Held", true},
                {"Older than ours", true},
                {""}},
               rows);
}

std::string figure_text(Figure figure, std::optional<double> value) {
  if (!value) {
    return "-";
  }
  if (figure == Figure::stock) {
    return *value > 0 ? "in stock" : "sold out";
  }
  if (is_price(figure)) {
    return fmt::format("${:.4f}", *value);
  }
  return *value < 1 ? fmt::format("<{:.0f}%", 100 * *value) : "top band";
}

// Machines with GPUs first, then by how far the figure moved.
std::pair<bool, double> weight(const PriceChange& change) {
  return {change.quote.has_gpu, change.before && change.quote.figure != Figure::stock
                                    ? std::abs(std::log(change.quote.value / *change.before))
                                    : 0};
}

std::string changes_table(std::vector<PriceChange> changes, bool held, std::string_view title) {
  std::erase_if(changes, [&](const PriceChange& c) { return c.held_because.empty() == held; });
  if (changes.empty()) {
    return "";
  }
  std::ranges::stable_sort(changes, std::greater(), weight);
  std::vector<std::vector<std::string>> rows;
  for (std::size_t i = 0; i < std::min(changes.size(), rows_shown); ++i) {
    const auto& [cloud, quote, before, held_because] = changes[i];
    const std::string moved = before && is_price(quote.figure)
                                  ? fmt::format("{:+.1f}%", 100 * (quote.value / *before - 1))
                                  : "";
    rows.push_back({quote.instance, quote.region, std::string(name_of(quote.figure)),
                    figure_text(quote.figure, before), figure_text(quote.figure, quote.value),
                    held ? held_because : moved});
  }
  return fmt::format(
      "\n{}\n{}{}", title,
      table({{"Instance"}, {"Region"}, {"Figure"}, {"Was", true}, {"Feed", true}, {"Change"}},
            rows),
      changes.size() > rows_shown
          ? fmt::format("and {} more; --format json lists them all.\n", changes.size() - rows_shown)
          : "");
}

std::string strangers_text(const std::map<std::string, Strangers>& by_cloud) {
  std::string text;
  for (const auto& [cloud, strangers] : by_cloud) {
    std::vector<std::string> parts;
    if (!strangers.gpu_instances.empty()) {
      parts.push_back(some_of(strangers.gpu_instances));
    }
    if (!strangers.other_instances.empty()) {
      parts.push_back(fmt::format("{} without a GPU", strangers.other_instances.size()));
    }
    if (!strangers.regions.empty()) {
      parts.push_back("anything in " + some_of(strangers.regions));
    }
    text += paragraph(join(parts, "; ") + ".", fmt::format("  {}: ", cloud));
  }
  return text.empty()
             ? ""
             : "\nLeft out, since the catalog does not know them. --catalog adds machines.\n" +
                   text;
}

std::string not_reached_text(const std::vector<Coverage>& coverage) {
  std::string text;
  for (const Coverage& cloud : coverage) {
    std::vector<std::string> machines;
    machines.reserve(cloud.not_reached.size());
    for (const auto& [instance, regions] : cloud.not_reached) {
      machines.push_back(fmt::format(
          "{} ({})", instance,
          regions.size() == 1 ? *regions.begin() : fmt::format("{} regions", regions.size())));
    }
    text += machines.empty()
                ? ""
                : paragraph(join(machines, ", ") + ".", fmt::format("  {}: ", cloud.cloud));
  }
  return text.empty() ? "" : "\nIn no feed, so they keep their old prices and dates.\n" + text;
}

Json not_reached_json(const std::vector<Coverage>& coverage) {
  std::vector<Json> machines;
  for (const Coverage& cloud : coverage) {
    for (const auto& [instance, regions] : cloud.not_reached) {
      machines.push_back(Json::object(
          {{"cloud", cloud.cloud}, {"instance", instance}, {"regions", listed(regions)}}));
    }
  }
  return machines;
}

Json tally_json(const FeedTally& tally) {
  return Json::object({{"feed", tally.feed},
                       {"cloud", tally.cloud},
                       {"as_of", Json::text_or_null(tally.as_of)},
                       {"same", tally.same},
                       {"changed", tally.changed},
                       {"added", tally.added},
                       {"held", tally.held},
                       {"outdated", tally.outdated},
                       {"failure", Json::text_or_null(tally.failure)},
                       {"failed_regions", tally.failed_regions}});
}

Json change_json(const PriceChange& change) {
  return Json::object({{"cloud", change.cloud},
                       {"instance", change.quote.instance},
                       {"region", change.quote.region},
                       {"figure", change.quote.figure},
                       {"old", change.before},
                       {"new", change.quote.value},
                       {"held", !change.held_because.empty()},
                       {"held_because", Json::text_or_null(change.held_because)}});
}

Json strangers_json(const std::pair<const std::string, Strangers>& entry) {
  return Json::object({{"cloud", entry.first},
                       {"gpu_instances", listed(entry.second.gpu_instances)},
                       {"other_instances", listed(entry.second.other_instances)},
                       {"regions", listed(entry.second.regions)}});
}

} // namespace

Listing list_update(const PriceUpdate& update) {
  return {printable(feeds_table(update.feeds) + changes_table(update.changes, false, "Changed") +
                    changes_table(update.changes, true,
                                  "Held back. If they are right, run again with --accept-jumps.") +
                    not_reached_text(update.coverage) + strangers_text(update.strangers)),
          Json::object({{"schema_version", schema_version},
                        {"feeds", Json::array(update.feeds, tally_json)},
                        {"changes", Json::array(update.changes, change_json)},
                        {"not_reached", not_reached_json(update.coverage)},
                        {"unknown", Json::array(update.strangers, strangers_json)}})};
}

} // namespace advisor
