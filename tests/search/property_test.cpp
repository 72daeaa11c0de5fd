// What must hold of the search on any catalog, on seeded random ones.

#include "advisor/output/json.hpp"
#include "advisor/search/search.hpp"
#include "dice.hpp"
#include "paper.hpp"

#include <oneapi/tbb/global_control.h>

#include <algorithm>
#include <set>

using namespace advisor;

namespace {

void sell_machines(Paper& paper, Dice& dice) {
  for (int i = 0; i < 24; ++i) {
    const double vcpus = dice.pick({4, 8, 16, 32});
    const std::string name = "m" + std::to_string(i);
    Instance& machine = i < 4 ? paper.sell_cpus(name, vcpus, 1) : paper.sell(name, vcpus, 1);
    machine.gpus *= dice.pick({1, 1, 2});
    machine.gpu = i < 4 ? "" : dice.pick({"card", "big-card"});
    machine.family = dice.pick({"n", "other"});
    machine.ram_gib = dice.pick({2, 8, 32, 128});
    machine.cpu = {"cpu", dice.pick({0.7, 1.0}), 2, 0.2};
    machine.network_gbps = dice.pick({2, 10, 50});
    machine.host_to_gpu_gb_s = 6;
    machine.local_nvme_gib = dice.pick({0, 50, 500});
    machine.offers.clear();
    for (const char* region : {"home", "away"}) {
      const double usd_h =
          machine.gpus * dice.pick({0.5, 1.0, 3.0}) + vcpus * dice.pick({0.02, 0.04});
      machine.offers.push_back(
          {region, usd_h,
           dice.flip() ? std::optional(usd_h * dice.pick({0.3, 1.1})) : std::nullopt});
    }
    machine.offers.resize(dice.pick({1U, 2U, 2U}));
  }
  Instance twin = paper.cloud().instances.front();
  twin.name = "twin";
  twin.offers.front().on_demand_usd_h = dice.pick({0.1, 2.0});
  paper.cloud().instances.push_back(twin);
  paper.cloud().shape_rules = {
      {.family = "n",
       .gpu = "card",
       .gpus = 1,
       .max_vcpus = 12,
       .max_ram_gib = 200,
       .prices = {{"home", 0, 0, PartPrices{1, 0.03, 0.004}, PartPrices{0.4, 0.01, 0.001}}}}};
}

void sell_storage(Paper& paper, Dice& dice) {
  paper.cloud().egress.inter_region_usd_gib = 0.02;
  paper.bucket().latency_ms = 30;
  paper.bucket().max_iops = dice.pick({500, 5000});
  paper.bucket().prices.front().usd_per_1k_reads = 0.0004;
  paper.offer_storage(
      {.name = "nvme", .kind = StorageKind::local, .bundled = true, .max_mib_s = 1000});
  paper.offer_storage(
      {.name = "volume", .latency_ms = 1, .base_mib_s = 50, .max_mib_s = 400, .sells_mib_s = true},
      {.usd_gib_month = 0.1, .usd_mib_s_month = dice.pick({0.04, 4.0})});
  paper
      .offer_storage({.name = "nfs",
                      .kind = StorageKind::file,
                      .latency_ms = 1,
                      .min_gib = 200,
                      .step_gib = 200,
                      .mib_s_per_gib = 0.5},
                     {.usd_gib_month = 0.3})
      .prices.front()
      .regions.emplace_back("away");
}

Paper random_paper(Dice& dice) {
  Paper paper;
  paper.catalog.gpus.push_back(paper.catalog.gpus.front());
  Gpu& big = paper.catalog.gpus.back();
  big.id = "big-card";
  big.memory_gib = 40;
  big.jpeg_engines = 2;
  paper.catalog.unknown_cpu_error = 0.2;
  sell_machines(paper, dice);
  sell_storage(paper, dice);

  paper.calibration.tie_loss = dice.pick({0.0, 0.15});
  paper.calibration.workers = {.core_exponent = 0.1,
                               .crowding_exponent = 0.3,
                               .crowding_spread = {0.2, 0.3},
                               .worker_start_s = 0.05};
  paper.calibration.sync.tcp_latency_us_per_gpu = 5000;
  paper.calibration.placements = {0.1, {0.5, 0.5}, 200, {0.5, 0.5}, 1, 1};
  paper.calibration.loaders.front().queued_batches_per_worker = 2;
  Assumptions& assumptions = paper.calibration.assumptions;
  assumptions = {.startup_minutes = 5,
                 .startup_spread = {0.5, 0.5},
                 .system_gib = 2,
                 .staging_readers = 64,
                 .checkpoint_writer_mib_s = 1e-6,
                 .unknown_disk_mib_s = 2e-6,
                 .spot_life_hours = dice.pick({0.3, 2.0, 50.0}),
                 .spot_life_spread = {1, 1},
                 .far_latency_ms = 50,
                 .far_link_share = 0.5,
                 .known_rate_spread = {0.1, 0.1},
                 .spread_per_doubling_of_workers = {0.04, 0.02},
                 .assumed_storage_spread = {0.3, 0.3}};

  DatasetSummary& dataset = paper.use_photos();
  dataset.validation_samples = 50'000;
  if (dice.pick({true, false, false, false})) {
    dataset.format = "webdataset";
    dataset.shards = 12;
  }
  paper.profile.epochs = dice.pick({0.5, 1.0, 3.0, 40.0});
  paper.profile.recipe.batch_size = dice.pick({100, 252});
  paper.profile.checkpoint_every_s = dice.pick<std::optional<double>>({{}, {}, 300, 7200});
  paper.rate("card", dice.pick({300.0, 3000.0}));
  paper.rate("big-card", dice.pick({900.0, 6000.0}));
  paper.profile.cpu_time = {"", dice.pick({2.0, 10.0})};
  paper.profile.data_location = dice.flip() ? DataLocation{"cloud", "home"} : DataLocation{};

  const double hours = 0.1 + paper.profile.epochs * dice.pick({0.02, 0.3, 1.0});
  paper.request = {
      .target = {.deadline_hours = dice.flip() ? std::optional(hours) : std::nullopt,
                 .samples_per_s =
                     dice.pick({true, false, false}) ? std::optional(900.0) : std::nullopt,
                 .budget_usd = dice.flip() ? std::optional(hours * 2) : std::nullopt,
                 .minimize = dice.pick({Objective::cost, Objective::cost, Objective::time}),
                 .confidence = dice.pick({0.2, 0.5, 0.9, 0.9})},
      .filters = {.any_region = true,
                  .markets = {Market::on_demand, Market::spot},
                  .max_nodes = 3,
                  .allowed = {Change::records, Change::gpu_augment, Change::gpu_decode,
                              Change::remote}},
      .top = dice.pick({1, 4})};
  dice.shuffle(paper.request.filters.allowed);
  paper.request.filters.allowed.resize(dice.pick({1U, 2U, 4U}));
  return paper;
}

// Terms, discounts, old prices and quotas, over the same machines.
void complicate_market(Paper& paper, Dice& dice) {
  Cloud& cloud = paper.cloud();
  const double hours = paper.profile.epochs * dice.pick({0.1, 0.5});
  cloud.terms = {Terms{.unit_hours = dice.pick({0.0, 1.0})}, Terms{.unit_hours = 0.1},
                 Terms{.longest_hours = 0.3 + hours, .most_wait_hours = 0.2},
                 Terms{.unit_hours = hours, .is_prepaid = true, .ends_early_hours = 0.05}};
  cloud.price_origins.push_back({"old", "2025-01-01", {0.2, 0.5}});
  for (Instance& machine : cloud.instances) {
    machine.sustained_use =
        machine.family == "n" ? std::optional(SustainedUse{0.9, 0.8, 0.6, 0.4}) : std::nullopt;
    machine.max_nodes = dice.pick<std::optional<int>>({{}, {}, 1});
    for (Offer& offer : machine.offers) {
      offer.on_demand_origin = dice.pick({0U, 1U});
      const auto sometimes = [&](double share) {
        return machine.gpus > 0 && dice.flip() ? std::optional(share * must(offer.on_demand_usd_h))
                                               : std::nullopt;
      };
      offer.flex_usd_h = sometimes(0.5);
      offer.block_usd_h = sometimes(0.2);
    }
  }
  paper.request.filters.markets = {all_markets.begin(), all_markets.end()};
  cloud.quota_rules = {{.name = "n", .families = {"n"}, .usual = 0},
                       {.name = "cards", .unit = QuotaUnit::gpus, .markets = {Market::spot}},
                       {.name = "all", .is_global = true},
                       {.name = "disks", .unit = QuotaUnit::disk_gib, .tiers = {"volume"}}};
  for (const QuotaRule& rule : dice.flip() ? cloud.quota_rules : std::vector<QuotaRule>{}) {
    const double limit =
        rule.unit == QuotaUnit::gpus ? dice.pick({0, 1, 3}) : dice.pick({16, 40, 150});
    paper.request.filters.quotas.push_back(
        {"cloud", rule.is_global ? "" : "home", rule.name, limit + 2, 2});
  }
}

// Counted afresh, and not from the row's own account of its quota.
void check_within_quota(const Paper& paper, const Candidate& row) {
  const Cloud& cloud = paper.catalog.clouds.front();
  std::map<std::string, double> used;
  const auto add = [&](const std::string& instance, double vcpus) {
    const Instance* fixed = find_instance(cloud, instance);
    used["all"] += vcpus;
    used["n"] += fixed == nullptr || fixed->family == "n" ? vcpus : 0;
  };
  add(row.instance, row.nodes * row.vcpus_per_node);
  if (row.helpers) {
    add(row.helpers->instance, row.helpers->count * row.helpers->vcpus);
  }
  used["cards"] = row.market == Market::spot ? row.nodes * row.gpus_per_node : 0;
  used["disks"] = must(row.storage).tier == "volume" ? row.nodes * must(row.storage).size_gib : 0;
  for (const QuotaLimit& quota : paper.request.filters.quotas) {
    const bool is_listed = quota.region.empty() || quota.region == row.region;
    CHECK(used[quota.name] <= (is_listed           ? quota.limit - quota.used
                               : quota.name == "n" ? 0
                                                   : unlimited));
  }
}

double best_bill(const Paper& paper) {
  const Plan plan = paper.plan();
  return plan.recommendation ? bill_of(*plan.recommendation) : unlimited;
}

void narrow(Filters& filters, Dice& dice) {
  filters = {.gpus = {dice.pick({"card", "big-card"})},
             .regions = {dice.pick({"home", "away"})},
             .storage = {dice.pick({"bucket", "nfs"}), dice.pick({"nvme", "volume", "ram"})},
             .markets = {dice.pick({Market::on_demand, Market::spot})},
             .max_nodes = 2,
             .max_global_batch = 600,
             .allowed = {filters.allowed.front()}};
}

} // namespace

TEST_CASE("the pruned search equals the exhaustive one, and does much less") {
  std::set<Placement> winners;
  std::set<bool> met;
  std::int64_t pruned_count = 0;
  std::int64_t full_count = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    Plan pruned = paper.plan();
    paper.request.exhaustive = true;
    const Plan full = paper.plan();
    pruned_count += std::exchange(pruned.configurations, full.configurations);
    full_count += full.configurations;
    REQUIRE((to_json(pruned).dump() == to_json(full).dump()));
    met.insert(full.recommendation.has_value());
    winners.insert(full.recommendation.value_or(Candidate{}).placement);
  }
  CHECK(winners.size() == placements.size());
  CHECK(met.size() == 2);
  CHECK(2 * pruned_count < full_count);
}

TEST_CASE("it equals it under terms, discounts, old prices and quotas too") {
  std::set<Market> winners;
  for (unsigned seed = 600; seed < 630; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    if (seed % 3 == 0) { // long enough for the discount's later steps
      paper.profile.epochs = 2000;
      paper.request.target = {.budget_usd = dice.pick({500.0, 5000.0})};
    }
    complicate_market(paper, dice);
    Plan pruned = paper.plan();
    paper.request.exhaustive = true;
    const Plan full = paper.plan();
    pruned.configurations = full.configurations;
    REQUIRE((to_json(pruned).dump() == to_json(full).dump()));
    if (const auto& best = full.recommendation) {
      winners.insert(must(best->market));
      CHECK_FALSE(best->misfit);
    }
  }
  CHECK(winners.size() == all_markets.size());
}

TEST_CASE("no row breaks a quota, and a larger quota never raises the bill") {
  int lowered = 0;
  for (unsigned seed = 700; seed < 800; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    complicate_market(paper, dice);
    paper.cloud().price_origins.back().drift = {}; // a fresher price may win though it is dearer
    paper.request.target = {.deadline_hours = 0.3 + paper.profile.epochs / 3};
    paper.request.top = 10;
    std::vector<QuotaLimit>& quotas = paper.request.filters.quotas;
    double last_usd = unlimited;
    for (int raise = 0; raise < 4 && !quotas.empty(); ++raise) {
      const Plan plan = paper.plan();
      std::vector<Candidate> rows = plan.frontier;
      rows.insert(rows.end(), plan.alternatives.begin(), plan.alternatives.end());
      for (const auto& row : {plan.recommendation, plan.on_spot}) {
        rows.insert(rows.end(), row ? 1 : 0, row.value_or(Candidate{}));
      }
      for (const Candidate& row : rows) {
        check_within_quota(paper, row);
      }
      const double usd = plan.recommendation ? bill_of(*plan.recommendation) : unlimited;
      CHECK(usd <= last_usd);
      lowered += static_cast<int>(usd < std::exchange(last_usd, usd) && raise > 0);
      for (QuotaLimit& quota : quotas) {
        quota.limit += dice.pick({0.0, 1.0, quota.limit});
      }
    }
  }
  CHECK(lowered > 5);
}

TEST_CASE("a change is suggested exactly when an exhaustive search with it gains 5%") {
  std::set<bool> gained;
  for (unsigned seed = 400; seed < 430; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    const Change change = paper.request.filters.allowed.front();
    const auto figure = [&](const Candidate& row) {
      return must(paper.request.target.minimize == Objective::cost ? row.cost_usd : row.hours).mid;
    };
    const auto best_figure = [&](const Plan& plan) {
      return plan.recommendation ? figure(*plan.recommendation) : unlimited;
    };
    paper.request.filters.allowed.clear();
    const Plan without = paper.plan();
    paper.request.filters.allowed = {change};
    paper.request.exhaustive = true;
    const double with = best_figure(paper.plan());
    const auto found = std::ranges::find(without.suggestions, name_of(change), &Suggestion::change);
    const bool gains = with < 0.95 * best_figure(without);
    gained.insert(gains);
    REQUIRE((found != without.suggestions.end()) == gains);
    if (gains) {
      CHECK(figure(found->candidate) == with);
    }
  }
  CHECK(gained.size() == 2);
}

TEST_CASE("one search over several recipes finds the best of their exhaustive searches") {
  std::set<Recipe> winners;
  for (unsigned seed = 500; seed < 520; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    paper.request.target.minimize = Objective::cost;
    const Job job = paper.job();
    const auto best_of = [&](const std::vector<Recipe>& recipes, bool exhaustive) {
      SearchRequest request = paper.request;
      request.recipes = recipes;
      request.exhaustive = exhaustive;
      SearchCache cache;
      Search search(job, cache, request);
      const MachineType* first = search.next();
      if (first == nullptr) {
        return unlimited;
      }
      if (!exhaustive) {
        winners.insert(must(first->best).config.training->recipe);
      }
      return must(first->best).standing.mid.usd;
    };
    const std::vector<Recipe> recipes = {
        {.batch_size = 25}, {.batch_size = 200}, {.batch_size = 400, .recompute = Recompute::full}};
    double least_usd = unlimited;
    for (const Recipe& recipe : recipes) {
      least_usd = std::min(least_usd, best_of({recipe}, true));
    }
    CHECK(best_of(recipes, false) == least_usd);
  }
  CHECK(winners.size() > 1);
}

TEST_CASE("the catalog's order and the number of threads do not change one byte") {
  for (unsigned seed = 100; seed < 120; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    const std::string before = to_json(paper.plan()).dump();
    dice.shuffle(paper.catalog.gpus);
    dice.shuffle(paper.cloud().storage);
    dice.shuffle(paper.cloud().instances);
    for (Instance& instance : paper.cloud().instances) {
      dice.shuffle(instance.offers);
    }
    const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
    REQUIRE((to_json(paper.plan()).dump() == before));
  }
}

TEST_CASE("a looser target, a wider filter or a lower price never raises the best bill") {
  int lowered = 0;
  for (unsigned seed = 200; seed < 215; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    Target& target = paper.request.target;
    Filters& filters = paper.request.filters;
    target = {.deadline_hours = 0.2 + paper.profile.epochs / 4, .samples_per_s = 1200};
    const Filters wide = filters;
    narrow(filters, dice);
    double last_usd = best_bill(paper);
    const auto check_after = [&](const auto& change) {
      change();
      const double usd = best_bill(paper);
      CHECK(usd <= last_usd);
      lowered += static_cast<int>(usd < std::exchange(last_usd, usd));
    };
    check_after([&] { filters.storage.clear(); });
    check_after([&] { filters.allowed = wide.allowed; });
    check_after([&] { filters = wide; });
    for (int cut = 0; cut < 3; ++cut) {
      check_after([&] {
        Offer& offer = dice.one_of(dice.one_of(paper.cloud().instances).offers);
        offer.on_demand_usd_h = must(offer.on_demand_usd_h) / 4;
        dice.one_of(paper.cloud().storage).prices.front().usd_mib_s_month /= 10;
      });
    }
    check_after([&] { target.confidence = 0.6; });
    check_after([&] { target.samples_per_s.reset(); });
    check_after([&] { target.deadline_hours.reset(); });
  }
  CHECK(lowered > 15);
}

TEST_CASE("every row meets every filter, and the target") {
  std::size_t rows_seen = 0;
  for (unsigned seed = 300; seed < 340; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_paper(dice);
    const Filters& filters = paper.request.filters;
    narrow(paper.request.filters, dice);
    paper.request.target.confidence = 0.9;
    paper.request.top = 20;
    const Plan plan = paper.plan();
    std::vector<Candidate> rows = plan.alternatives;
    if (plan.recommendation) {
      rows.push_back(*plan.recommendation);
    }
    for (const Candidate& row : rows) {
      const Target& target = paper.request.target;
      CHECK(must(row.hours).high <= target.deadline_hours.value_or(unlimited) * (1 + 1e-6));
      CHECK(must(row.cost_usd).high <= target.budget_usd.value_or(unlimited) * (1 + 1e-6));
      CHECK(row.samples_per_s.low >= target.samples_per_s.value_or(0) * (1 - 1e-6));
    }
    rows_seen += rows.size();
    rows.insert(rows.end(), plan.frontier.begin(), plan.frontier.end());
    for (const Candidate& row : rows) {
      CHECK_FALSE(row.misfit);
      CHECK(std::tie(row.gpu, row.region, row.market) ==
            std::tie(filters.gpus[0], filters.regions[0], filters.markets[0]));
      CHECK(std::ranges::count(filters.storage, must(row.storage).tier) == 1);
      CHECK(row.nodes <= 2);
      CHECK(global_batch_of(row) <= 600);
      CHECK((row.placement == Placement::cpu ||
             name_of(row.placement) == name_of(filters.allowed[0])));
      CHECK((row.hours_by_phase.conversion == 0 || filters.allowed[0] == Change::records));
    }
  }
  CHECK(rows_seen > 40);
}
