#include "language_runs.hpp"

#include "advisor/catalog/described.hpp"
#include "advisor/importer/importer.hpp"
#include "published.hpp"

#include <cmath>

namespace advisor::fit {
namespace {

std::optional<double> figure(const CsvRow& row, std::string_view column) {
  return decimal_number(cell(row, column));
}

Gpu gpu_in(const CsvRow& row, const Catalog& catalog) {
  const Gpu* listed = find_gpu(catalog, std::string(cell(row, "gpu")));
  if (listed == nullptr) {
    throw Failure("the catalog lacks " + std::string(cell(row, "gpu")));
  }
  Gpu gpu = *listed;
  gpu.memory_gib = figure(row, "gpu_memory_gib").value_or(gpu.memory_gib);
  gpu.memory_gb_s = figure(row, "gpu_memory_gb_s").value_or(gpu.memory_gb_s);
  gpu.watts = figure(row, "watts").value_or(gpu.watts);
  return gpu;
}

// No source describes its hosts, so each is a usual one.
Instance host_in(const CsvRow& row, const Gpu& gpu, const Catalog& catalog) {
  return {.vcpus = most_vcpus,
          .cpu = {.speed = usual_host_speed(catalog, gpu)},
          .gpus = 1.0 * integer(row, "gpus") / integer(row, "nodes"),
          .nvlink = has_nvlink_board(gpu),
          .host_to_gpu_gb_s = 12.0 * std::pow(2, gpu.pcie_generation - 3),
          .rdma_gbps = figure(row, "network_gbps")};
}

} // namespace

std::vector<LanguageRun> read_language_runs(const std::filesystem::path& folder,
                                            const Catalog& catalog) {
  std::map<std::pair<std::string, int>, ModelDescription> models;
  std::vector<LanguageRun> runs;
  for (const CsvRow& row : read_csv(folder / "observations.csv", {"kind"}).rows) {
    if (cell(row, "kind") != "language") {
      continue;
    }
    const int tokens = integer(row, "input_size");
    const auto [model, is_new] = models.try_emplace({std::string(cell(row, "model")), tokens});
    if (is_new) {
      model->second =
          import_model((folder / "configs" / model->first.first).string(), {.input_size = tokens});
    }
    LanguageRun run{.id = std::string(cell(row, "id")),
                    .source = std::string(cell(row, "source")),
                    .family = std::string(cell(row, "family")),
                    .work = {.model = model->second, .units_per_sample = 1.0 * tokens},
                    .gpu = gpu_in(row, catalog),
                    .nodes = integer(row, "nodes"),
                    .share_of_peak = figure(row, "mfu").value_or(0),
                    .tokens_per_gpu_s = figure(row, "tokens_per_gpu_s"),
                    .allocated_gib = figure(row, "allocated_gib"),
                    .reserved_gib = figure(row, "reserved_gib"),
                    .device_gib = figure(row, "device_gib"),
                    .labelled = cell(row, "labelled") == "true"};
    const Recipe recipe = recipe_in(row);
    run.steps = lowered(run.work, recipe);
    run.batching = batching_at(run.work, recipe, integer(row, "batch_size"), integer(row, "gpus"));
    run.host = host_in(row, run.gpu, catalog);
    if (const std::string_view failed = cell(row, "out_of_memory"); !failed.empty()) {
      run.ran = failed == "false";
    }
    runs.push_back(std::move(run));
  }
  return runs;
}

DeviceEstimate estimate_of(const LanguageRun& run, const Calibration& calibration,
                           Correction code) {
  Passes passes = passes_on(run.work, run.steps, run.gpu, calibration.gpu);
  passes.time = corrected(passes.time, code);
  return on_machines(
      run.work, passes, run.batching,
      machines_of(run.work, run.host, run.gpu, run.nodes, run.host.cpu.speed, calibration.sync),
      calibration);
}

double tokens_per_gpu_s(const LanguageRun& run, const DeviceEstimate& device) {
  return device.combined_per_s / run.host.gpus / run.nodes;
}

double reserved_gib(const DeviceEstimate& device, const Calibration& calibration) {
  return device.memory_gib.value_or(0) - calibration.memory.context_gib;
}

} // namespace advisor::fit
