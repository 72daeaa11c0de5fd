// What must hold of the search over recipes, on seeded random clusters.

#include "advisor/base/locations.hpp"
#include "advisor/output/json.hpp"
#include "advisor/search/machine.hpp"
#include "advisor/search/recipes.hpp"
#include "advisor/workload/suitability.hpp"
#include "dice.hpp"
#include "language.hpp"
#include "paper.hpp"

#include <set>

using namespace advisor;

namespace {

Paper random_cluster(Dice& dice) {
  static const Calibration shipped = load_calibration(data_directory() / "profiles");
  static const Catalog real = load_catalog(data_directory() / "catalogs");
  static const std::array models = {
      language_model("llama", 4096, 8, 8192), language_model("llama", 4096, 24, 4096),
      language_model("mixtral", 2048, 8, 4096, R"(, "num_local_experts": 4)")};
  Paper paper;
  paper.calibration = shipped;
  paper.catalog.gpus = real.gpus;
  for (int i = 0; i < 4; ++i) {
    Instance& machine = paper.sell("m" + std::to_string(i), dice.pick({8, 64}), 1);
    machine.gpu = dice.pick({"t4", "l4", "a100-sxm4-40gb", "h100-sxm5-80gb"});
    machine.gpus = dice.pick({1, 4, 8});
    machine.ram_gib = dice.pick({64, 1024});
    machine.host_to_gpu_gb_s = dice.pick({6, 24});
    machine.network_gbps = 100;
    machine.rdma_gbps = dice.flip() ? std::optional(dice.pick({100.0, 1600.0})) : std::nullopt;
    machine.offers.front().on_demand_usd_h = machine.gpus * dice.pick({1, 2, 4});
  }
  paper.profile = {.model = dice.one_of(models),
                   .recipe = {.precision = Precision::bf16, .lora = dice.pick({0, 0, 16})},
                   .samples = 100'000,
                   .loader = std::string(synthetic_loader)};
  paper.profile.recipe.global_batch =
      dice.flip() ? std::optional(dice.pick({24, 64})) : std::nullopt;
  paper.request.filters.max_nodes = 3;
  paper.request.filters.allowed =
      dice.pick<std::vector<Change>>({{},
                                      {Change::parallelism},
                                      {Change::parallelism, Change::compile},
                                      {Change::offload, Change::fused_loss}});
  paper.request.target.minimize = dice.pick({Objective::cost, Objective::time});
  paper.request.target.deadline_hours =
      dice.flip() ? std::optional(dice.pick({0.1, 20.0})) : std::nullopt;
  return paper;
}

} // namespace

TEST_CASE("the pruned search over recipes equals the exhaustive one, and offers only what runs") {
  std::set<Sharding> shardings;
  std::set<bool> split;
  std::set<bool> met;
  for (unsigned seed = 0; seed < 16; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_cluster(dice);
    Plan pruned = paper.plan();
    paper.request.exhaustive = true;
    const Plan full = paper.plan();
    pruned.configurations = full.configurations;
    REQUIRE((to_json(pruned).dump() == to_json(full).dump()));
    met.insert(full.recommendation.has_value());
    for (const Candidate& row : full.frontier) {
      CHECK(!row.misfit);
      CHECK(can_run(*find_gpu(paper.catalog, row.gpu), row.recipe));
      CHECK(!why_unsuited(must(paper.profile.model), row.recipe));
      CHECK(row.recipe.lora == paper.profile.recipe.lora);
      CHECK(row.global_batch == paper.profile.recipe.global_batch.value_or(global_batch_of(row)));
      shardings.insert(row.recipe.sharding);
      split.insert(replica_gpus(row.recipe) > 1);
    }
  }
  CHECK(shardings.size() > 2);
  CHECK(split.size() == 2);
  CHECK(met.size() == 2);
}

TEST_CASE("no recipe that could be chosen does clearly better when it is stated") {
  int compared = 0;
  for (unsigned seed = 100; seed < 108; ++seed) {
    INFO("seed " << seed);
    Dice dice(seed);
    Paper paper = random_cluster(dice);
    paper.request.target = {};
    paper.request.filters.max_nodes = 1;
    const Job job = paper.job();
    const Plan plan = paper.plan();
    std::vector<Recipe> recipes =
        recipes_within(must(job.profile.model), job.training.recipe,
                       freedom_of(job, paper.request.filters, job.training.recipe));
    dice.shuffle(recipes);
    recipes.resize(std::min<std::size_t>(recipes.size(), 40));
    for (const Recipe& recipe : recipes) {
      const Training training = training_of(must(job.profile.model), recipe, 2);
      for (const Instance& instance : paper.cloud().instances) {
        const Candidate stated = predict_machine(job, {.cloud = &paper.cloud(),
                                                       .instance = &instance,
                                                       .offer = &instance.offers.front(),
                                                       .training = &training});
        const bool could_be_chosen =
            global_batch_of(stated) <= must(job.profile.model).max_global_batch &&
            (recipe.sharding == Sharding::ddp || instance.gpus > replica_gpus(recipe));
        if (!stated.misfit && could_be_chosen) {
          ++compared;
          REQUIRE(plan.recommendation);
          const Gpu& gpu = *find_gpu(paper.catalog, instance.gpu);
          const bool is_risky = nearly_fills(gpu, must(stated.gpu_memory_gib));
          CHECK(bill_of(must(plan.recommendation)) < (is_risky ? 1.13 : 1.025) * bill_of(stated));
        }
      }
    }
  }
  CHECK(compared > 50);
}
