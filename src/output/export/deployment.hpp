#pragma once

#include "advisor/output/export.hpp"

#include <utility>

namespace advisor {

using Variables = std::vector<std::pair<std::string, std::string>>;

enum class NodeRole : std::uint8_t { trainer, helper };

// One export in the making. It keeps account of what the target could not express.
class Deployment {
public:
  Deployment(std::string_view target, const SavedPlan& saved, const Candidate& row,
             const ExportOptions& options, const Catalog& catalog, const Calibration& calibration);

  [[nodiscard]] const Plan& plan() const { return saved_.plan; }
  [[nodiscard]] const Candidate& row() const { return row_; }
  [[nodiscard]] const ExportOptions& options() const { return options_; }
  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const Calibration& calibration() const { return calibration_; }
  [[nodiscard]] const JobSource& source() const { return source_; } // empty where it has none
  [[nodiscard]] const std::string& command() const { return command_; }
  // The plan's, which knows nothing of the machines, and not one that the user wrote for them.
  [[nodiscard]] bool runs_own_command() const {
    return options_.command.empty() && !command_.empty();
  }
  [[nodiscard]] bool has_machine_image() const;
  [[nodiscard]] bool is_spot() const { return row_.market == Market::spot; }
  [[nodiscard]] bool is_on_amd() const {
    const Gpu* gpu = find_gpu(catalog_, row_.gpu);
    return gpu != nullptr && is_amd(*gpu);
  }

  // Each throws an InputError that names what is missing.
  [[nodiscard]] const Cloud& cloud() const;
  void require(const std::string& value, std::string_view flag, std::string_view what) const;
  [[nodiscard]] std::string required(const std::string& value, std::string_view flag,
                                     std::string_view what) const;

  // The user's, else one made from the model's. A DNS label, with room for a suffix.
  [[nodiscard]] std::string name() const;

  // Whether several machines talk to each other, which between zones is slower and is billed.
  [[nodiscard]] bool must_share_a_zone() const { return row_.nodes > 1 || row_.helpers; }

  // The user's; else, where the machines must share one, the catalog's. Empty for any.
  std::string zone() { return must_share_a_zone() ? zone_or_usual() : options_.zone; }
  std::string zone_or_usual();

  // The recommended type, then those that meet the target in its place. Ask once all is accounted.
  [[nodiscard]] std::vector<std::string> instance_types() const;

  // What the training command needs to know.
  [[nodiscard]] Variables environment(NodeRole role) const;

  void note(std::string text) { notes_.push_back(std::move(text)); }
  void note_machines_only(); // what a target that runs no command leaves to the user
  void note_shared_storage();
  void note_checkpoints();
  void note_helpers(); // for a target that starts nothing on them
  void note_rdma(std::string_view remedy);
  void add_cost(std::string_view change, double usd_per_hour);
  void slow_to(std::string_view change, Range samples_per_s);
  [[noreturn]] void refuse(std::string_view why) const;

  // The notes. Throws an Unmet if the target no longer holds.
  [[nodiscard]] std::vector<std::string> finish() const;

private:
  [[nodiscard]] std::string why_it_misses(const Candidate& row) const;

  std::string_view target_;
  const SavedPlan& saved_;
  const Candidate& row_;
  const ExportOptions& options_;
  const Catalog& catalog_;
  const Calibration& calibration_;
  JobSource source_;
  std::string command_;
  Range rate_;
  double added_usd_h_ = 0;
  std::vector<std::string> changes_;
  std::vector<std::string> notes_;
  std::optional<std::string> zone_;
};

// Shell lines that export them.
std::string exporting(const Variables& variables);

// With a quarter to spare, and a GiB for NCCL's own buffers.
double shared_memory_gib(const Candidate& row);

// The name of a GPU that GCP attaches to a host.
inline std::string gcp_accelerator_of(const Candidate& row) {
  return "nvidia-tesla-" + row.gpu.substr(0, row.gpu.find('-'));
}

// Its machines can mount nothing, and run no kubelet.
inline bool rents_containers(const Candidate& row) {
  return row.cloud == "runpod" || row.cloud == "vast";
}

bool stores_on(const Candidate& row, StorageKind kind);

// For its data or its checkpoints.
bool uses_local_disk(const Candidate& row);

// The global batch, for a target that only makes machines.
Variables batch_labels(const Candidate& row);

} // namespace advisor
