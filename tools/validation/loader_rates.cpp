// Predicts loaders that run by themselves, with no training process, from one rate of each. The
// program has no flag for such a machine, unless it is the local one.
// usage: advisor-loader-rates ROOT REQUEST.json

#include "advisor/catalog/lookup.hpp"
#include "advisor/perf/input/cpu_stage.hpp"
#include "advisor/perf/input/input.hpp"
#include "advisor/workload/shipped.hpp"

#include <cstdio>

namespace advisor {
namespace {

struct Shipped {
  Catalog catalog;
  Calibration calibration;
  DatasetSummary dataset;
};

double rate_at(const PipelineCost& cost, const Instance& host, int workers, double z) {
  const double factor = factor_at(cpu_evidence(cost, host, workers).spread, z);
  return worker_rate(cost, host, workers, 0, factor).samples_per_s *
         crowding_factor(cost, host, workers, 0, z);
}

// It only stands for the published loader, so it counts as a stock one and not as the user's own.
// A worker sends on a second thread, so with CPUs to spare its pace is that of the clock.
LoaderDescription stand_in(const JsonView& json) {
  const LoaderRun alone = read_loader_probe(json).runs.front();
  return {.name = json["name"].text(),
          .stages = {{.name = "decode", .fixed_ms = 1e3 / alone.samples_per_s}},
          .main_process = {.fixed_ms = alone.main_ms}};
}

// Corrected by the known rate, as `advisor calibrate --stage cpu` corrects a profile.
PipelineCost calibrated_cost(const JsonView& series, const Instance& host, const Shipped& shipped) {
  InputFacts facts{
      .loader = series["loader"].text(), .dataset = shipped.dataset, .input_size = 224};
  const auto cost_with = [&](double factor) {
    facts.corrections.cpu = {host.cpu.name, factor};
    return input_of(facts, shipped.catalog, shipped.calibration).pipeline.value_or(PipelineCost{});
  };
  const int workers = facts.corrections.cpu_workers = series["known_workers"].integer(1);
  return cost_with(series["known_per_s"].positive() / rate_at(cost_with(1), host, workers, 0));
}

Json predict_series(const JsonView& series, const Shipped& shipped) {
  Instance host{.vcpus = series["vcpus"].positive(),
                .cpu = resolve_cpu(shipped.catalog, series["cpu"].text())};
  if (series["own_cores"].flag()) {
    host.cpu.threads_per_core = 1;
  }
  const PipelineCost cost = calibrated_cost(series, host, shipped);
  return Json::array(series["workers"].items(), [&](const JsonView& count) {
    const auto at = [&](double z) { return rate_at(cost, host, count.integer(1), z); };
    return Json::object({{"low", at(-z_90)}, {"mid", at(0)}, {"high", at(z_90)}});
  });
}

Json predict_request(const std::filesystem::path& root, const JsonView& request) {
  Shipped shipped{load_catalog(root / "catalogs"), load_calibration(root / "profiles"),
                  shipped_dataset(root / "profiles", "imagenet-1k")};
  shipped.calibration.workers = read_worker_calibration(request);
  shipped.calibration.loaders.push_back(stand_in(request["stand_in"]));
  return Json::array(request["series"].items(),
                     [&](const JsonView& series) { return predict_series(series, shipped); });
}

} // namespace
} // namespace advisor

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 2) {
    return std::fputs("usage: advisor-loader-rates ROOT REQUEST.json\n", stderr) < 0 ? 1 : 2;
  }
  const advisor::Json rates =
      advisor::predict_request(arguments[0], advisor::JsonView::load(arguments[1]));
  return std::fputs(rates.dump().c_str(), stdout) < 0 ? 1 : 0;
}
