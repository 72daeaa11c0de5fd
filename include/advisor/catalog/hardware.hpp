#pragma once

#include "advisor/catalog/market.hpp"

#include <optional>
#include <string>
#include <vector>

namespace advisor {

// All of a GPU's video decoders together, on one codec that they know.
struct VideoEngines {
  std::string codec; // as FFmpeg names it
  double pixels_per_s = 0;
};

struct Gpu {
  std::string id;
  std::vector<std::string> aliases;
  std::string architecture;
  double memory_gib = 0; // usable
  double memory_gb_s = 0;
  double fp32_tflops = 0;
  std::optional<double> tf32_tflops; // on tensor cores; also marks support for bf16
  std::optional<double> fp16_tflops; // on tensor cores
  double sm_count = 0;
  double clock_ghz = 0;
  int pcie_generation = 0;
  double nvlink_gb_s = 0;
  double watts = 0;
  double l2_mib = 0;
  int jpeg_engines = 0;
  std::string built_like; // an older architecture with the same kind of SM
  std::vector<VideoEngines> video;
};

inline bool is_amd(const Gpu& gpu) { return gpu.architecture.starts_with("cdna"); }

// Whether it is sold on boards that link every GPU, rather than as cards with a bridge at most.
inline bool has_nvlink_board(const Gpu& gpu) {
  return gpu.id.find("sxm") != std::string::npos || gpu.nvlink_gb_s > 900 || is_amd(gpu);
}

// Whether NVLink joins it to the GPUs of other machines too.
inline bool is_sold_in_racks(const Gpu& gpu) { return gpu.id == "gb200" || gpu.id == "gb300"; }

inline bool has_fp8(const Gpu& gpu) {
  return gpu.tf32_tflops && gpu.architecture != "ampere"; // every later one
}

// The PyTorch that pip installs is built for CUDA 13, which starts at Turing.
inline bool runs_stock_pytorch(const Gpu& gpu) {
  return gpu.architecture != "kepler" && gpu.architecture != "maxwell" &&
         gpu.architecture != "pascal" && gpu.architecture != "volta";
}

struct HostCpu {
  std::string name; // the generation; empty where it is not known
  double speed = 1; // of one thread, against the reference CPU
  int threads_per_core = 1;
  double second_thread_gain = 0; // what a core's second hardware thread adds to it
};

// A blank in the sources, and the conservative value that stands in for it.
struct Assumption {
  std::string field;
  std::string reason;
};

// A whole machine's prices in one region. An unset price is unknown, never free.
struct Offer {
  std::string region;
  std::optional<double> on_demand_usd_h;
  std::optional<double> spot_usd_h;
  std::size_t on_demand_origin = 0; // into Cloud::price_origins
  std::size_t spot_origin = 0;
  std::optional<double> most_interrupted; // share of spot machines a month, where one is published
  std::optional<double> flex_usd_h;
  std::optional<double> block_usd_h;
  std::size_t flex_origin = 0;
  std::size_t block_origin = 0;
};

// Where an offer keeps one market's price.
struct PriceSlot {
  std::optional<double> Offer::* usd_h;
  std::size_t Offer::* origin;
};

inline PriceSlot slot_of(Market market) {
  static constexpr std::array slots = {PriceSlot{&Offer::on_demand_usd_h, &Offer::on_demand_origin},
                                       PriceSlot{&Offer::spot_usd_h, &Offer::spot_origin},
                                       PriceSlot{&Offer::flex_usd_h, &Offer::flex_origin},
                                       PriceSlot{&Offer::block_usd_h, &Offer::block_origin}};
  return slots.at(static_cast<std::size_t>(market));
}

inline std::optional<double> usd_per_hour(const Offer& offer, Market market) {
  return offer.*slot_of(market).usd_h;
}

inline std::optional<double> usd_per_hour(const Offer* offer, Market market) {
  return offer != nullptr ? usd_per_hour(*offer, market) : std::nullopt;
}

struct Stock {
  bool is_sold_out = false;
  std::string as_of; // empty where nothing is known
};

// Far above any machine that is sold.
inline constexpr double most_vcpus = 1e4;
inline constexpr double most_ram_gib = 1e6;

struct Instance {
  std::string name;
  std::string machine_type; // differs from the name where GPUs are attached to a host type
  std::string family;
  std::string series; // of a custom shape; empty for a fixed one
  bool arm = false;
  double vcpus = 0; // a CPU quota can make it fractional
  double ram_gib = 0;
  HostCpu cpu;
  std::string gpu; // empty without one
  double gpus = 0; // below one for a slice
  bool nvlink = false;
  double host_to_gpu_gb_s = 0; // per GPU, with all of them copying
  double network_gbps = 0;     // sustained, like the two disk caps
  double block_mib_s = 0;
  double block_iops = 0;
  std::optional<double> block_burst_mib_s; // only ever reported
  std::optional<double> rdma_gbps;
  int rdma_interfaces = 1; // that share that rate
  std::optional<int>
      max_pods; // that Kubernetes can give an address, where its interfaces limit that
  double local_nvme_gib = 0;
  std::optional<double> max_added_ssd_gib; // where local disks are bought apart
  std::string unavailable;                 // why it cannot be rented
  bool spot_only = false;
  std::vector<Assumption> assumed;
  std::vector<Offer> offers;
  bool is_marketplace = false;  // a third party's host, sold through the cloud
  std::optional<int> max_nodes; // that one job can join
  double longest_run_hours = unlimited;
  std::optional<SustainedUse> sustained_use; // on demand
  Stock stock;
  std::string listed_as; // what its seller's own feed calls its GPU
  double host_usd_h = 0; // of its price, what a feed's rate for each GPU leaves out
  // CLOUD/TYPE, where SkyPilot has other names for it; empty where it has none.
  std::optional<std::string> in_skypilot_as;
};

inline bool is_cpu_machine(const Instance& instance) {
  return instance.gpu.empty() && instance.unavailable.empty();
}

// An hour of each part of a custom shape.
struct PartPrices {
  double gpu = 0;
  double vcpu = 0;
  double gib = 0;
};

struct ShapePrice {
  std::string region;
  std::size_t on_demand_origin = 0;
  std::size_t spot_origin = 0;
  std::optional<PartPrices> on_demand;
  std::optional<PartPrices> spot;
};

// The custom shapes that a cloud sells with one choice of GPUs.
struct ShapeRule {
  std::string family;
  std::string gpu;
  double gpus = 0;
  std::string suffix; // that names attached GPUs; empty where the family implies them
  int min_vcpus = 1;
  int max_vcpus = 1;
  double min_ram_gib = 0;
  double max_ram_gib = 0;
  double min_ram_gib_per_vcpu = 0;
  double max_ram_gib_per_vcpu = 1e9;
  double ram_step_gib = 1;
  double included_ram_gib_per_vcpu = 0; // in a vCPU's price
  std::string price_note;               // what is estimated about the prices
  std::vector<ShapePrice> prices;
};

} // namespace advisor
