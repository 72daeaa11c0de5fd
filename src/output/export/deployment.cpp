#include "deployment.hpp"

#include "advisor/output/flags.hpp"
#include "job_command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

constexpr std::size_t longest_name = 50;
constexpr double rounding = 1e-6;

bool is_label_character(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

} // namespace

Deployment::Deployment(std::string_view target, const SavedPlan& saved, const Candidate& row,
                       const ExportOptions& options, const Catalog& catalog,
                       const Calibration& calibration)
    : target_(target), saved_(saved), row_(row), options_(options), catalog_(catalog),
      calibration_(calibration), source_(saved.plan.workload.source.value_or(JobSource{})),
      command_(command_of(saved.plan, options)), rate_(row.samples_per_s) {}

bool Deployment::has_machine_image() const {
  const std::string& image = options_.image;
  return image.starts_with("docker:") ||
         image.starts_with(row_.cloud == "aws"     ? "ami-"
                           : row_.cloud == "azure" ? "/subscriptions/"
                                                   : "projects/");
}

const Cloud& Deployment::cloud() const {
  const Cloud* cloud = find_cloud(catalog_, row_.cloud);
  if (cloud == nullptr) {
    throw InputError(fmt::format(
        "the catalog has no cloud '{}' to price this export with. Give the plan's --catalog.",
        row_.cloud));
  }
  return *cloud;
}

void Deployment::require(const std::string& value, std::string_view flag,
                         std::string_view what) const {
  if (value.empty()) {
    throw InputError(fmt::format("--to {} needs {}: {}.", target_, flag, what), "to");
  }
}

std::string Deployment::required(const std::string& value, std::string_view flag,
                                 std::string_view what) const {
  require(value, flag, what);
  return value;
}

std::string Deployment::name() const {
  const std::string& given = options_.name;
  std::string label;
  for (const char c :
       lower(given.empty() ? "train-" + saved_.model : given).substr(0, longest_name)) {
    if (is_label_character(c) || !given.empty() || !label.ends_with('-')) {
      label += is_label_character(c) ? c : '-';
    }
  }
  label.erase(label.find_last_not_of('-') + 1);
  if (!given.empty() && (label != given || label.front() < 'a')) {
    throw InputError(
        fmt::format(
            "--name: '{}' cannot name a resource. Use up to {} lower-case letters, digits and "
            "hyphens, from a letter to a letter or digit.",
            given, longest_name),
        "name");
  }
  return label;
}

std::string Deployment::zone_or_usual() {
  if (!options_.zone.empty()) {
    return options_.zone;
  }
  if (!zone_) {
    const Cloud* known = find_cloud(catalog_, row_.cloud);
    zone_ = known != nullptr ? usual_zone(*known, row_.region, row_.gpu) : "";
    if (!zone_->empty()) {
      note(fmt::format("all machines are kept in zone {}. If that has no {} for you, give --zone.",
                       *zone_, row_.machine_type));
    }
  }
  return zone_.value_or("");
}

std::vector<std::string> Deployment::instance_types() const {
  std::vector<std::string> types = {row_.machine_type};
  for (const Candidate& other : plan().alternatives) {
    if (std::ranges::count(plan().fallbacks, other.instance) > 0 && why_it_misses(other).empty() &&
        std::ranges::count(types, other.machine_type) == 0 &&
        // GPUs that are attached to a host type are asked for apart, and for all types alike.
        (other.gpu == row_.gpu ||
         (other.machine_type == other.instance && row_.machine_type == row_.instance))) {
      types.push_back(other.machine_type);
    }
  }
  return types;
}

Variables Deployment::environment(NodeRole role) const {
  const int workers =
      role == NodeRole::helper && row_.helpers ? row_.helpers->workers : row_.loader_workers;
  const int processes = role == NodeRole::helper ? 1 : row_.gpus_per_node;
  const auto& raised = row_.global_batch_raised_from;
  const auto& saves = row_.checkpoints;
  Variables variables = {
      {"NUM_WORKERS", std::to_string(workers / processes)},
      {"ADVISOR_LOADER_WORKERS", std::to_string(workers)},
      {"ADVISOR_NODES", std::to_string(row_.nodes)},
      {"ADVISOR_GPUS_PER_NODE", std::to_string(row_.gpus_per_node)},
      {"ADVISOR_BATCH_PER_GPU", std::to_string(row_.batch_per_gpu)},
      {"ADVISOR_ACCUMULATION_STEPS", std::to_string(row_.accumulation_steps)},
      {"ADVISOR_GLOBAL_BATCH", std::to_string(global_batch_of(row_))},
      {"ADVISOR_GLOBAL_BATCH_RAISED_FROM", raised ? std::to_string(*raised) : ""},
      {"ADVISOR_KEEP_CHECKPOINTS", saves ? std::to_string(saves->kept) : ""},
      {"ADVISOR_CHECKPOINT_DISK", saves ? std::string(name_of(saves->disk)) : ""},
      {"ADVISOR_STORAGE", row_.storage ? row_.storage->tier : ""},
      {"ADVISOR_DATA_FORMAT", std::string(name_of(row_.data_format))},
      {"ADVISOR_PLACEMENT", std::string(name_of(row_.placement))}};
  for (const auto& [name, key] :
       std::to_array<std::pair<const char*, const char*>>({{"ADVISOR_PRECISION", "precision"},
                                                           {"ADVISOR_RECOMPUTE", "recompute"},
                                                           {"ADVISOR_SHARDING", "sharding"},
                                                           {"ADVISOR_COMPILE", "compile"},
                                                           {"ADVISOR_FUSED_LOSS", "fused_loss"},
                                                           {"ADVISOR_OFFLOAD", "offload"},
                                                           {"ADVISOR_TP", "tp"},
                                                           {"ADVISOR_PP", "pp"},
                                                           {"ADVISOR_CP", "cp"},
                                                           {"ADVISOR_EP", "ep"}})) {
    variables.emplace_back(name, recipe_field(key).get(row_.recipe).value_or(""));
  }
  if (row_.helpers) {
    variables.emplace_back("ADVISOR_ROLE", role == NodeRole::helper ? "helper" : "trainer");
  }
  return variables;
}

void Deployment::note_machines_only() {
  if (!row_.chosen.empty()) {
    note(fmt::format("the plan rests on {}. The job gets these as ADVISOR_ variables, and your "
                     "command must apply them.",
                     join(flags_for(row_.chosen), " ")));
  }
  if (row_.hours_by_phase.conversion > 0) {
    note("pack the files into records first, as the plan does.");
  }
  if (row_.hours_by_phase.staging > 0) {
    note("nothing here copies the data. `--to script` writes what each machine must run for that.");
  }
  note_shared_storage();
  note_checkpoints();
}

void Deployment::note_shared_storage() {
  const bool is_created = stores_on(row_, StorageKind::file) ||
                          (stores_on(row_, StorageKind::object) && row_.hours_by_phase.staging > 0);
  if (row_.storage && is_created) {
    note(fmt::format("this does not create the plan's {} of {} GiB, which is on its bill. Create "
                     "it, copy the data there, and let every machine read it.",
                     row_.storage->tier, format_number(row_.storage->size_gib)));
  }
}

void Deployment::note_checkpoints() {
  if (row_.checkpoints && row_.checkpoints->disk == CheckpointDisk::local) {
    note("the plan writes checkpoints to the local NVMe disk, which is erased when its machine "
         "stops. Have your command write them there, and copy the last to a disk that stays.");
  }
  if (is_spot()) {
    note("an interruption takes the machine's disks with it. Have your command copy each "
         "checkpoint to a bucket, and resume from there.");
  }
}

void Deployment::note_helpers() {
  if (row_.helpers) {
    note(
        fmt::format("the plan also has {} x {} that preprocess. Start your workers there yourself.",
                    row_.helpers->count, row_.helpers->instance));
  }
}

void Deployment::note_rdma(std::string_view remedy) {
  if (row_.rdma) {
    note(fmt::format("the plan counts on RDMA between its nodes: {}.", remedy));
  }
}

void Deployment::add_cost(std::string_view change, double usd_per_hour) {
  added_usd_h_ += usd_per_hour;
  changes_.emplace_back(change);
  const double usd = std::abs(usd_per_hour) * (row_.hours ? row_.hours->mid : 1);
  note(fmt::format("{}. That {} {}{} {} the bill.", change, usd_per_hour < 0 ? "takes" : "adds",
                   usd < 0.005 ? "under a cent" : format_usd(usd), row_.hours ? "" : " an hour",
                   usd_per_hour < 0 ? "off" : "to"));
}

void Deployment::slow_to(std::string_view change, Range samples_per_s) {
  rate_ = samples_per_s;
  changes_.emplace_back(change);
  const double longer = row_.samples_per_s.mid / rate_.mid - 1;
  if (longer < 0.001) {
    return;
  }
  note(fmt::format("{}. The job then runs {} {}/s in place of {}{}.", change,
                   format_number(rate_.mid), row_.unit, format_number(row_.samples_per_s.mid),
                   row_.cost_usd ? fmt::format(", which adds {} to the bill",
                                               format_usd(longer * row_.cost_usd->mid))
                                 : ""));
}

void Deployment::refuse(std::string_view why) const {
  throw Unmet(fmt::format("{} cannot provision this plan: {}.", target_, why));
}

// With the changes that were made to the recommendation, in proportion.
std::string Deployment::why_it_misses(const Candidate& row) const {
  if (changes_.empty()) {
    return "";
  }
  const Target& target = plan().request.target;
  const double z = normal_quantile(target.confidence);
  const double slowdown = value_at(row_.samples_per_s, -z) / value_at(rate_, -z);
  const double per_s = value_at(row.samples_per_s, -z) / slowdown;
  const double hours = row.hours ? value_at(*row.hours, z) * slowdown : 0;
  const double usd =
      (row.cost_usd ? value_at(*row.cost_usd, z) * slowdown : 0) + added_usd_h_ * hours;
  const bool slower = slowdown > 1 + rounding;
  if (slower && per_s < target.samples_per_s) {
    return fmt::format("reach only {} {}/s", format_number(per_s), row.unit);
  }
  if (slower && hours > target.deadline_hours.value_or(unlimited)) {
    return fmt::format("need {}, past the deadline", format_hours(hours));
  }
  return (slower || added_usd_h_ > 0) && usd > target.budget_usd.value_or(unlimited)
             ? fmt::format("cost {} over the budget",
                           format_usd(std::max(usd - target.budget_usd.value_or(0), 0.01)))
             : "";
}

std::vector<std::string> Deployment::finish() const {
  if (const std::string why = why_it_misses(row_); !why.empty()) {
    refuse(fmt::format("{}. It would then {} at {:g}% confidence. Make the plan with a little more "
                       "room in its target, or export it to another tool",
                       join(changes_, "; "), why, 100 * plan().request.target.confidence));
  }
  std::vector<std::string> notes = notes_;
  if (added_usd_h_ != 0 && plan().prices_digest != prices_digest(catalog_)) {
    notes.emplace_back("what this adds to the bill is at other prices than the plan's. Give the "
                       "--prices, --discount and --catalog that the plan had.");
  }
  return notes;
}

std::string exporting(const Variables& variables) {
  std::string text;
  for (const auto& [key, value] : variables) {
    text += fmt::format("export {}={}\n", key, shell_quoted(printable(value)));
  }
  return text;
}

double shared_memory_gib(const Candidate& row) {
  return std::ceil(1.25 * row.shared_memory_gib + 1);
}

bool stores_on(const Candidate& row, StorageKind kind) {
  return row.storage && row.storage->kind == kind;
}

Variables batch_labels(const Candidate& row) {
  Variables labels = {{"advisor/global-batch", std::to_string(global_batch_of(row))}};
  if (const auto& from = row.global_batch_raised_from) {
    labels.emplace_back("advisor/global-batch-raised-from", std::to_string(*from));
  }
  return labels;
}

bool uses_local_disk(const Candidate& row) {
  return stores_on(row, StorageKind::local) ||
         (row.checkpoints && row.checkpoints->disk == CheckpointDisk::local);
}

} // namespace advisor
