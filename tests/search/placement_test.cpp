// Preprocessing on the GPU and on helpers, against catalogs small enough to work out by hand.

#include "advisor/advice/calibrate.hpp"
#include "advisor/advice/sweep.hpp"
#include "paper.hpp"

using namespace advisor;

namespace {

Candidate placed_on(Paper& paper, Placement placement, std::optional<int> helpers = {}) {
  MachineRequest request = paper.first_machine();
  request.placement = placement;
  request.helper_count = helpers;
  return predict_machine(paper.job(), request);
}

// The GPU probe found that preprocessing alone runs at 4,000 samples/s, on the SMs.
Paper probed_decoder(double model_per_s) {
  Paper paper;
  paper.sell("host", 13, 1); // 1,200 samples/s
  paper.use_photos();
  paper.rate("card", model_per_s);
  paper.profile.observations.push_back(
      {.seen = GpuProbe{.gpu = "card",
                        .input_size = 224,
                        .decode = GpuDecode{"gpu-hybrid", 1, 5000, 0.2, 0, 0.05}}});
  paper.request.filters.allowed = {Change::gpu_decode};
  return paper;
}

// 300 samples/s from the node's own workers, and 400 from each helper.
Paper starved_node() {
  Paper paper;
  paper.sell("node", 4, 3);
  paper.sell_cpus("helper", 4, 0.2);
  paper.rate("card", 3500);
  paper.request.filters.allowed = {Change::remote};
  return paper;
}

constexpr double tensor_bits = 8 * 3 * 4 * 224 * 224;

} // namespace

TEST_CASE("preprocessing on the GPU takes turns with a heavy model, unless overlap was measured") {
  Paper paper = probed_decoder(1000);
  CHECK(placed_on(paper, Placement::gpu_decode).samples_per_s.mid == Approx(800));
  CHECK(must(paper.plan().recommendation).placement == Placement::cpu);
  CHECK(must(paper.plan().recommendation).samples_per_s.mid == Approx(1000));
  first_seen<GpuProbe>(paper.profile.observations)->sharing = {.ms_per_sample = 0.1};
  CHECK(placed_on(paper, Placement::gpu_decode).samples_per_s.mid == Approx(1e3 / 1.1));
}

TEST_CASE("a light model gets the GPU's decoder if that is allowed, and else the suggestion") {
  Paper paper = probed_decoder(4000);
  CHECK(must(paper.plan().recommendation).placement == Placement::gpu_decode);
  CHECK(must(paper.plan().recommendation).samples_per_s.mid == Approx(2000));
  const Sweep sweep = sweep_machine(paper.job(), paper.first_machine(), Swept::placement);
  CHECK(sweep.rows.at(must(sweep.best)).placement == Placement::gpu_augment); // 3,000 samples/s

  paper.request.filters.allowed.clear();
  const Plan plan = paper.plan();
  CHECK(must(plan.recommendation).placement == Placement::cpu);
  const auto decoding = std::ranges::find(plan.suggestions, "gpu-decode", &Suggestion::change);
  REQUIRE(decoding != plan.suggestions.end());
  CHECK(must(decoding->saving_usd) == Approx((1e6 / 1200 - 1e6 / 2000) / 3600));

  paper.request.target.samples_per_s = 1500;
  REQUIRE_FALSE(paper.plan().recommendation);
  CHECK_THAT(sentence_of(paper.plan().suggestions.at(0).summary),
             mentions("would meet the target"));
}

TEST_CASE("JPEG engines decode beside the model, up to their own rate") {
  Paper paper;
  paper.sell("host", 4, 1);
  paper.use_photos();
  paper.calibration.placements = {.bandwidth_share = 1e9, .engine_megapixels_per_s = 0.1875 * 300};
  paper.catalog.gpus.front().jpeg_engines = 2;
  CHECK(placed_on(paper, Placement::gpu_decode).samples_per_s.mid == Approx(600));
  paper.catalog.gpus.front().jpeg_engines = 3;
  CHECK(placed_on(paper, Placement::gpu_decode).samples_per_s.mid == Approx(800));
}

TEST_CASE("one huge image sizes the decoder's buffers, and the batch that would fit is named") {
  Paper paper = probed_decoder(4000);
  DatasetSummary dataset = must(paper.profile.dataset);
  dataset.headers_read = 1000;
  paper.profile.dataset = dataset;
  paper.profile.recipe.batch_size = 243; // 96% of the GPU's memory
  CHECK_FALSE(placed_on(paper, Placement::gpu_decode).misfit);

  dataset.max_pixels = 5000 * 6000;
  paper.profile.dataset = dataset;
  const Candidate refused = placed_on(paper, Placement::gpu_decode);
  CHECK_THAT(sentence_of(must(refused.misfit)),
             mentions("--batch-size 231 --measured-with batch-size=243 would fit"));
  CHECK_THAT(join(sentences_of(refused.warnings), " "),
             mentions("30 megapixels, the largest in 1,000 headers of 1,000,000"));
  const Plan plan = paper.plan();
  CHECK(must(plan.recommendation).placement == Placement::cpu);
  CHECK_THAT(join(sentences_of(plan.warnings), " "),
             mentions("--batch-size 231 --measured-with batch-size=243 would fit"));
  paper.profile.recipe.batch_size = 232;
  CHECK(placed_on(paper, Placement::gpu_decode).misfit);
  paper.profile.recipe.batch_size = 231;
  CHECK(must(paper.plan().recommendation).placement == Placement::gpu_decode);
}

TEST_CASE("helpers beat every fixed shape, and are on the bill") {
  Paper paper = starved_node();
  paper.sell("largest", 16, 4); // 1,500 samples/s
  const Candidate best = must(paper.plan().recommendation);
  CHECK(best.instance == "node");
  CHECK(must(best.helpers).count == 8);
  CHECK(best.samples_per_s.mid == Approx(3500));
  CHECK(lines_of(best).at("remote-workers") == Approx(8 * 0.2 * 1e6 / 3500 / 3600));
}

TEST_CASE("helpers are limited by either link, and by what receiving costs the node") {
  Paper paper = starved_node();
  const auto with_five = [&] { return placed_on(paper, Placement::remote, 5); };
  CHECK(with_five().samples_per_s.mid == Approx(300 + 5 * 400));
  SECTION("the node's link") {
    paper.cloud().instances[0].network_gbps = 1000 * tensor_bits / 1e9;
    CHECK(with_five().samples_per_s.mid == Approx(300 + 1000));
    CHECK(with_five().bottleneck == Stage::transfer);
  }
  SECTION("the helpers' links") {
    paper.cloud().instances[1].network_gbps = 100 * tensor_bits / 1e9;
    CHECK(with_five().samples_per_s.mid == Approx(300 + 5 * 100));
  }
  SECTION("2 ms to receive a sample, on three free vCPUs") {
    paper.calibration.placements.receive_ms_per_mib = 2 / (tensor_bits / 8 / mib);
    CHECK(with_five().samples_per_s.mid == Approx(1500));
    CHECK(placed_on(paper, Placement::remote, 1).samples_per_s.mid == Approx(400 + 220));
  }
}

TEST_CASE("recorded runs with helpers level off, and what lies beyond them is extrapolated") {
  Paper paper = starved_node();
  const auto record = [&](int helpers, double per_s) {
    MachineRequest request = paper.first_machine();
    request.placement = helpers > 0 ? Placement::remote : Placement::cpu;
    request.helper = &paper.cloud().instances.back();
    request.helper_count = helpers;
    const Calibrated run =
        calibrate(paper.profile, paper.catalog, paper.calibration, request, {per_s});
    paper.profile = read_profile(JsonView::parse(to_json(run.profile).dump(), "profile"));
  };
  const auto runs = {std::pair{0, 750.0}, {1, 1230.0}, {5, 1710.0}, {10, 1760.0}};
  for (const auto& [helpers, per_s] : runs) {
    record(helpers, per_s);
  }
  for (const auto& [helpers, per_s] : runs) {
    const Candidate fitted =
        placed_on(paper, helpers > 0 ? Placement::remote : Placement::cpu, helpers);
    CHECK(fitted.samples_per_s.mid == Approx(per_s).epsilon(0.02));
    CHECK_THAT(join(sentences_of(fitted.warnings), " "), !mentions("extrapolated"));
  }
  const Candidate beyond = placed_on(paper, Placement::remote, 40);
  CHECK(beyond.samples_per_s.mid < 1800);
  CHECK_THAT(join(sentences_of(beyond.warnings), " "), mentions("extrapolated"));
  paper.request.target.samples_per_s = 3000;
  CHECK(must(paper.plan().infeasible).constraint == Constraint::throughput);
}
