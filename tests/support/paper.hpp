#pragma once

// A cloud and a job simple enough to work out on paper: no start-up, no second hardware threads,
// no uncertainty, and one GPU type whose rate is given.

#include "advisor/advice/plan.hpp"
#include "advisor/search/machine.hpp"
#include "catch.hpp"

#include <map>

struct Paper {
  advisor::Catalog catalog{.clouds = {{.name = "cloud",
                                       .default_region = "home",
                                       .object_store = "bucket",
                                       .price_origins = {{"paper", "2026-01-01"}},
                                       .storage = {{.name = "bucket",
                                                    .kind = advisor::StorageKind::object,
                                                    .prices = {{.regions = {"home", "away"}}}}}}},
                           .gpus = {{.id = "card",
                                     .memory_gib = 16,
                                     .memory_gb_s = 900,
                                     .fp32_tflops = 15,
                                     .fp16_tflops = 120,
                                     .sm_count = 80,
                                     .clock_ghz = 1.5,
                                     .nvlink_gb_s = 1e9}}};

  advisor::Calibration calibration{.sync = {.nvlink_latency_us = 0,
                                            .tcp_gb_s = 1e9,
                                            .tcp_latency_us_per_gpu = 0,
                                            .straggler = 0},
                                   .loaders = {{.name = "pytorch"}},
                                   .assumptions = {.staging_readers = 1e9,
                                                   .checkpoint_writer_mib_s = 1e15,
                                                   .unknown_disk_mib_s = 1e15}};

  // 800 samples/s a GPU, 100 a vCPU, and a million samples. A sample keeps 64 MiB on the GPU.
  advisor::Profile profile{
      .model = advisor::ModelDescription{.name = "net",
                                         .input_size = 224,
                                         .parameters = 1,
                                         .batch_per_gpu = 100,
                                         .max_global_batch = 1600,
                                         .operators = {{.macs = 1e10,
                                                        .bytes_fp32 = 1e6,
                                                        .bytes_mixed = 1e6,
                                                        .saved_bytes_mixed = 64 * advisor::mib}}},
      .samples = 1'000'000,
      .observations = {{"card", advisor::GpuRate{800}}},
      .cpu_time = advisor::KnownCpuTime{"", 10}};

  advisor::SearchRequest request{.filters = {.max_nodes = 1}};

  void rate(const std::string& gpu, double samples_per_s) {
    replace_observation(profile.observations, {gpu, advisor::GpuRate{samples_per_s}});
  }

  advisor::Cloud& cloud() { return catalog.clouds.front(); }
  advisor::StorageTier& bucket() { return cloud().storage.front(); }

  advisor::Instance& sell(const std::string& name, double vcpus, double usd_h) {
    return cloud().instances.emplace_back(
        advisor::Instance{.name = name,
                          .machine_type = name,
                          .vcpus = vcpus,
                          .ram_gib = 64,
                          .gpu = "card",
                          .gpus = 1,
                          .nvlink = true,
                          .host_to_gpu_gb_s = 1e9,
                          .network_gbps = 1e9,
                          .block_mib_s = 1e9,
                          .block_iops = 1e9,
                          .offers = {{.region = "home", .on_demand_usd_h = usd_h}}});
  }

  advisor::Instance& sell_cpus(const std::string& name, double vcpus, double usd_h) {
    advisor::Instance& instance = sell(name, vcpus, usd_h);
    instance.gpu.clear();
    instance.gpus = 0;
    return instance;
  }

  advisor::StorageTier& offer_storage(advisor::StorageTier tier, advisor::StoragePrice price = {}) {
    price.regions = {"home"};
    tier.prices = {price};
    return cloud().storage.emplace_back(tier);
  }

  void use_files(std::int64_t samples, double bytes_each) {
    use_dataset(profile, {.name = "files",
                          .format = "image-folder",
                          .samples = samples,
                          .bytes = static_cast<double>(samples) * bytes_each});
  }

  // Photos of 500 x 375, which a GPU can take over for next to nothing on the host.
  advisor::DatasetSummary& use_photos() {
    calibration.loaders.push_back(
        {.name = "dali",
         .stages = {{.name = "decode", .fixed_ms = 4}, {.name = "resize", .fixed_ms = 6}}});
    use_files(1'000'000, 100'000);
    advisor::DatasetSummary& dataset = profile.dataset.emplace(must(profile.dataset));
    dataset.mean_pixels = dataset.max_pixels = 500 * 375;
    return dataset;
  }

  advisor::MachineRequest first_machine() {
    const advisor::Instance& instance = cloud().instances.front();
    return {&cloud(), &instance, &instance.offers.front()};
  }

  [[nodiscard]] advisor::Job job() const { return resolve_job(profile, catalog, calibration); }
  [[nodiscard]] advisor::Plan plan() const { return recommend(job(), request); }
};

inline double bill_of(const advisor::Candidate& candidate) { return must(candidate.cost_usd).mid; }

inline std::map<std::string, double> lines_of(const advisor::Candidate& candidate) {
  std::map<std::string, double> lines;
  for (const advisor::CostLine& line : candidate.cost_lines) {
    lines[line.item] = line.usd;
  }
  return lines;
}
