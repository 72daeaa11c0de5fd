#include "phrases.hpp"
#include "buying_text.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/output/flags.hpp"
#include "advisor/output/layout.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/output/wording.hpp"

#include <fmt/core.h>

#include <cmath>

namespace advisor {
namespace {

std::string storage_phrase(const Candidate& candidate, const StorageReport& storage) {
  const DataLocation& from = candidate.data_from;
  const std::string place = fmt::format("{}/{}", from.cloud, from.region);
  if (candidate.hours_by_phase.staging == 0) {
    return "data read from " + storage.tier + (from.cloud.empty() ? "" : " in " + place);
  }
  std::string size = format_number(storage.size_gib) + " GiB";
  size += storage.iops ? fmt::format(", {} IOPS", format_number(*storage.iops)) : "";
  size += storage.mib_s ? fmt::format(", {} MiB/s", format_number(*storage.mib_s)) : "";
  return fmt::format("data staged {}to {} ({}) in {}",
                     from.cloud.empty() ? "" : "from " + place + " ", storage.tier, size,
                     format_hours(candidate.hours_by_phase.staging));
}

// Those that differ from the default, in the words that people use where there are any.
std::vector<std::string> training_phrases(const Recipe& recipe) {
  const Recipe usual{.batch_size = recipe.batch_size,
                     .global_batch = recipe.global_batch,
                     .accumulation = recipe.accumulation,
                     .precision = recipe.precision,
                     .layout = recipe.layout};
  constexpr auto words = std::to_array<std::array<std::string_view, 3>>(
      {{"objective", "dpo", "DPO"},
       {"optimizer", "", "{}"},
       {"lora", "", "LoRA of rank {}"},
       {"lora_targets", "", "adapters on {}"},
       {"train_embeddings", "", "trained embeddings"},
       {"quantize", "", "{} weights"},
       {"sharding", "fsdp", "FSDP"},
       {"sharding", "", "{}"},
       {"recompute", "full", "activation checkpointing"},
       {"half_weights", "", "16-bit weights"},
       {"fp32_frozen", "", "frozen weights in fp32"},
       {"attention", "", "{} attention"},
       {"software", "", "{}"},
       {"compile", "", "compiled"},
       {"fused_loss", "", "fused loss"},
       {"packing", "", "packed"},
       {"fp32_gradients", "", "fp32 gradients"},
       {"pad_to_length", "", "padded to length"},
       {"offload", "", "{} offloaded"}});
  std::vector<Setting> settings = changes_between(usual, recipe);
  std::vector<std::string> phrases;
  for (const auto& row : words) {
    std::erase_if(settings, [&](const Setting& setting) {
      const bool matches =
          setting.field->key == row[0] && (row[1].empty() || setting.value == row[1]);
      if (matches) {
        phrases.push_back(replaced(std::string(row[2]), "{}", setting.value));
      }
      return matches;
    });
  }
  for (const Setting& setting : settings) {
    phrases.push_back(setting.field->names.empty()
                          ? fmt::format("{} {}",
                                        replaced(std::string(setting.field->key), "_", " "),
                                        setting.value)
                          : fmt::format("{} {}", setting.value, setting.field->key));
  }
  return phrases;
}

std::string model_phrase(const ModelDescription& model, const Profile& workload) {
  const bool image = model.input == InputKind::image;
  std::vector<std::string> parts = {model.name, std::string(name_of(workload.recipe.precision))};
  if (model.input != InputKind::other) {
    parts.front() += fmt::format(" at {} {}", input_size_of(workload), image ? "px" : "tokens");
  }
  if (image) {
    parts.emplace_back(name_of(workload.recipe.layout));
  }
  std::ranges::move(training_phrases(workload.recipe), std::back_inserter(parts));
  return join(parts, ", ");
}

} // namespace

std::string_view limit_phrase(Stage stage) {
  constexpr auto phrases = std::to_array<std::string_view>(
      {"reading from storage", "preprocessing on the CPU", "moving samples to the GPU", "the GPU",
       "exchanging gradients"});
  return phrases.at(static_cast<std::size_t>(stage));
}

// The limiting stage says nothing of the time that is not spent training.
std::string long_phases_phrase(const Candidate& candidate) {
  constexpr double long_share = 0.1;
  std::vector<std::string> parts;
  for (const auto& [name, hours] : phases_of(candidate.hours_by_phase)) {
    if (name != "training" && candidate.hours && hours > long_share * candidate.hours->mid) {
      parts.push_back(fmt::format("{:.0f}% {}to {}", 100 * hours / candidate.hours->mid,
                                  parts.empty() ? "of the time goes " : "", name));
    }
  }
  return parts.empty() ? "" : "; " + join(parts, ", ");
}

std::string range_phrase(Range range, std::string (*format)(double)) {
  return fmt::format("{} ({} to {})", format(range.mid), format(range.low), format(range.high));
}

std::string misfit_phrase(const Candidate& candidate) {
  return candidate.misfit ? sentence_of(*candidate.misfit) : "";
}

std::string machine_phrase(const Candidate& candidate) {
  const std::string shape = fmt::format(
      "{}{} with {:g} vCPUs", candidate.nodes > 1 ? "each " : "",
      candidate.gpu.empty() ? "no GPU"
                            : fmt::format("{} x {}", candidate.gpus_per_node, candidate.gpu),
      candidate.vcpus_per_node);
  if (candidate.cloud.empty()) {
    return fmt::format("{} ({})", plural(candidate.nodes, "machine"), shape);
  }
  return fmt::format("{} x {}{} on {}{} ({})", candidate.nodes, market_prefix(candidate),
                     candidate.instance, candidate.cloud,
                     has_region(candidate) ? " in " + candidate.region : "", shape);
}

std::string outcome_phrase(const Candidate& candidate) {
  if (candidate.misfit) {
    return "it cannot run the job";
  }
  std::string outcome = candidate.hours ? range_phrase(*candidate.hours, format_hours)
                                        : range_phrase(candidate.samples_per_s, format_number) +
                                              " " + candidate.unit + "/s";
  if (candidate.cost_usd) {
    outcome += " and " + range_phrase(*candidate.cost_usd, format_usd);
  } else if (candidate.usd_per_hour) {
    outcome += fmt::format(" for {} an hour", format_usd(all_usd_per_hour(candidate).value_or(0)));
  }
  return fmt::format("about {}, limited by {}{}", outcome, limit_phrase(candidate.bottleneck),
                     long_phases_phrase(candidate));
}

std::vector<std::pair<std::string_view, double>> phases_of(const JobHours& hours) {
  return {{"training", hours.training},       {"conversion", hours.conversion},
          {"start-up", hours.startup},        {"staging", hours.staging},
          {"cold start", hours.cold_start},   {"validation", hours.validation},
          {"checkpoints", hours.checkpoints}, {"interruptions", hours.interruptions},
          {"waiting", hours.waiting}};
}

std::string time_phrase(const JobHours& hours) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : phases_of(hours)) {
    if (value * seconds_per_hour >= 0.5) {
      parts.push_back(fmt::format("{} {}", name, format_hours(value)));
    }
  }
  return join(parts, ", ");
}

std::vector<std::pair<std::string_view, double>> kinds_of(const MemoryReport& memory) {
  return {{"weights", memory.weights_gib},
          {"gradients", memory.gradients_gib},
          {"optimizer", memory.optimizer_gib},
          {"activations", memory.activations_gib},
          {"preprocessing", memory.preprocessing_gib},
          {"context and cache", memory.overhead_gib}};
}

std::string memory_phrase(const Candidate& candidate) {
  if (!candidate.gpu_memory_by_kind) {
    return "";
  }
  std::vector<std::string> parts;
  for (const auto& [name, size_gib] : kinds_of(*candidate.gpu_memory_by_kind)) {
    if (size_gib > 0) {
      parts.push_back(fmt::format("{} {}", name, format_bytes(size_gib * gib)));
    }
  }
  return "at its peak, " + join(parts, ", ");
}

std::string recipe_phrase(const Candidate& candidate) {
  // Any other precision, so that its own is always named.
  const Recipe usual{.precision = candidate.recipe.precision == Precision::fp32 ? Precision::amp
                                                                                : Precision::fp32};
  return join(flags_for(as_assignments(changes_between(usual, candidate.recipe))), " ");
}

std::string chosen_sentence(const Candidate& candidate) {
  return candidate.chosen.empty()
             ? ""
             : fmt::format("Train with {}.", join(flags_for(candidate.chosen), " "));
}

std::string trials_sentence(const Candidate& candidate) {
  return candidate.trials == 1 ? ""
                               : fmt::format("Each of the {} trials runs on such machines of its "
                                             "own, all at once. The bill is for them all.",
                                             format_number(candidate.trials));
}

std::string raised_batch_sentence(const Candidate& candidate) {
  const auto& from = candidate.global_batch_raised_from;
  if (from && !candidate.chosen.empty() && candidate.chosen.front().starts_with("batch-size=")) {
    return fmt::format("This makes a global batch of {}: tune the learning rate for it, or fix "
                       "another with --global-batch.",
                       format_number(global_batch_of(candidate)));
  }
  return from ? fmt::format("This raises the global batch from {0} to {1}: retune the learning "
                            "rate, or keep it with --global-batch {2}.",
                            format_number(*from), format_number(global_batch_of(candidate)), *from)
              : "";
}

std::string spot_phrase(const Candidate& candidate) {
  if (!candidate.spot) {
    return "";
  }
  const SpotReport& spot = *candidate.spot;
  const std::string verdict = spot.break_even_life_hours
                                  ? fmt::format(" On demand is cheaper if they last under {}.",
                                                format_hours(*spot.break_even_life_hours))
                              : spot.never_cheaper ? " On demand is cheaper however long they last."
                                                   : " They are not sold on demand.";
  const std::string losses =
      spot.interruptions < 0.1
          ? fmt::format("interruptions are unlikely ({:.1f}%) and add", 100 * spot.interruptions)
          : fmt::format("interruptions number about {} and add", format_number(spot.interruptions));
  return fmt::format(
      "with machines that last {} ({}) and a checkpoint every {}, {} {} on average.{}",
      format_hours(spot.life_hours), sentence_of(spot.life_source),
      format_hours(spot.checkpoint_every_hours), losses,
      format_hours(candidate.hours_by_phase.interruptions), verdict);
}

std::string job_phrase(const Profile& workload) {
  std::vector<std::string> parts;
  if (workload.model) {
    parts.push_back(model_phrase(*workload.model, workload));
  }
  if (const auto samples = samples_of(workload)) {
    parts.push_back(fmt::format("{} of {} {}", plural(workload.epochs, "epoch"),
                                format_number(static_cast<double>(*samples)), unit_of(workload)));
  }
  if (workload.dataset) {
    const auto seconds = seconds_in(*workload.dataset);
    parts.push_back(
        fmt::format("{} ({}{})", workload.dataset->name, format_bytes(workload.dataset->bytes),
                    seconds ? fmt::format(", {} of {}", format_hours(*seconds / seconds_per_hour),
                                          name_of(kind_of_samples(*workload.dataset)))
                            : ""));
  }
  if (workload.trials > 1) {
    parts.push_back(plural(workload.trials, "trial"));
  }
  const bool tokenized = text_of(workload) != nullptr && !has_input_stages(workload);
  parts.push_back(tokenized ? "tokenized beforehand" : workload.loader + " loader");
  return join(parts, "; ");
}

std::string setup_phrase(const Candidate& candidate) {
  std::vector<std::string> parts;
  if (candidate.gpus_per_node > 0) {
    const int replica = replica_gpus(candidate.recipe);
    const int steps = candidate.accumulation_steps;
    parts.push_back(fmt::format("batch {} per {}{}, {} global", candidate.batch_per_gpu,
                                replica > 1 ? fmt::format("replica of {} GPUs", replica) : "GPU",
                                steps > 1 ? fmt::format(" x {} accumulated", steps) : "",
                                format_number(global_batch_of(candidate))));
  }
  parts.push_back(plural(candidate.loader_workers, "loader worker") + " per node");
  if (is_on_gpu(candidate.placement)) {
    parts.emplace_back(candidate.placement == Placement::gpu_decode
                           ? "decoding and augmenting on the GPU"
                           : "augmenting on the GPU");
  }
  if (const auto& helpers = candidate.helpers) {
    parts.push_back(fmt::format("{} x {} as helpers, with {} workers each", helpers->count,
                                helpers->instance, helpers->workers));
  }
  if (const double hours = candidate.hours_by_phase.conversion; hours > 0) {
    parts.push_back("files packed into records beforehand, in " + format_hours(hours));
  }
  if (candidate.storage) {
    parts.push_back(storage_phrase(candidate, *candidate.storage));
  }
  const double size_gib = candidate.checkpoint_gib.value_or(0);
  if (const auto& saves = candidate.checkpoints; saves && size_gib >= 1) {
    parts.push_back(fmt::format("checkpoints of {} GiB to the {} disk in {} each, {} kept",
                                format_number(size_gib), name_of(saves->disk),
                                format_hours(size_gib * kib / saves->mib_s / seconds_per_hour),
                                saves->kept));
  }
  return join(parts, "; ");
}

std::string speed_phrase(const Candidate& candidate) {
  std::string speed =
      range_phrase(candidate.samples_per_s, format_number) + " " + candidate.unit + "/s";
  if (candidate.first_epoch_samples_per_s < 0.98 * candidate.samples_per_s.mid) {
    speed += fmt::format(", {} in the cold first epoch",
                         format_number(candidate.first_epoch_samples_per_s));
  }
  if (candidate.gpu_utilization && candidate.gpu_memory_gib) {
    speed += fmt::format("; GPU {:.0f}% busy, using {} GiB", 100 * *candidate.gpu_utilization,
                         format_number(*candidate.gpu_memory_gib));
    if (const double tensors_gib = candidate.gpu_allocated_gib.value_or(0); tensors_gib >= 1) {
      speed += fmt::format(" ({} in tensors)", format_number(tensors_gib));
    }
  }
  return speed;
}

std::string price_phrase(const Candidate& candidate) {
  if (!candidate.usd_per_hour) {
    return "";
  }
  return fmt::format(
      "{} an hour per machine{} ({}){}", format_usd(*candidate.usd_per_hour / candidate.nodes),
      candidate.price_as_of.empty() ? "" : ", as of " + candidate.price_as_of,
      candidate.price_source,
      candidate.storage_prices_as_of.empty() ? ""
                                             : "; storage as of " + candidate.storage_prices_as_of);
}

std::string target_phrase(const Target& target, const Profile& workload) {
  std::vector<std::string> parts;
  if (target.deadline_hours) {
    parts.push_back("within " + format_hours(*target.deadline_hours));
  }
  if (target.samples_per_s) {
    parts.push_back(
        fmt::format("at {} {}/s or more", format_number(*target.samples_per_s), unit_of(workload)));
  }
  if (target.budget_usd) {
    parts.push_back("under " + format_usd(*target.budget_usd));
  }
  const bool has_length = samples_of(workload).has_value();
  const std::string goal = target.minimize != Objective::cost ? "the shortest time"
                           : has_length                       ? "the lowest bill"
                           : target.samples_per_s
                               ? "the lowest hourly cost"
                               : "the lowest cost a sample (give --samples for a bill)";
  return parts.empty() ? goal
                       : fmt::format("{} {}, with {:g}% confidence", goal, join(parts, " and "),
                                     100 * target.confidence);
}

std::string changes_phrase(const Candidate& row) {
  std::vector<std::string> changes;
  if (row.hours_by_phase.conversion > 0) {
    changes.emplace_back("records");
  }
  if (row.placement != Placement::cpu) {
    changes.emplace_back(name_of(row.placement));
  }
  for (const std::string& setting : row.chosen) { // short, since they share a row with much else
    const std::vector<std::string> parts = split(setting, '=');
    const std::string& key = parts.front();
    if (key != "batch-size" && key != "accumulation") {
      changes.push_back(key == "sharding" ? parts.back()
                        : key.size() == 2 ? key + parts.back()
                                          : key);
    }
  }
  return join(changes, ", ");
}

std::string lost_spot_phrase(const Plan& plan) {
  if (plan.on_spot && plan.on_spot->misfit) {
    return misfit_phrase(*plan.on_spot) + ".";
  }
  return plan.on_spot
             ? fmt::format("the same machines would take {}; {}", outcome_phrase(*plan.on_spot),
                           plan.on_spot->spot ? spot_phrase(*plan.on_spot)
                                              : "without interruptions.")
             : "";
}

std::string tie_phrase(const Tie& tie) {
  std::vector<std::string> rows = {"1"};
  for (const int alternative : tie.alternatives) {
    rows.push_back(std::to_string(alternative + 2));
  }
  return fmt::format("rows {} are within the uncertainty. To settle the first two, {}.",
                     join(rows, ", "), sentence_of(tie.settled_by));
}

std::string current_phrase(const Candidate& current, const Plan& plan) {
  const std::string name = sentence_of(machines_of(current));
  if (current.misfit) {
    return fmt::format("{} cannot run the job: {}.", name, misfit_phrase(current));
  }
  const auto saving = saving_usd(plan);
  return fmt::format("{}{} takes {}.{}", name,
                     current.storage
                         ? fmt::format(", with {} on {},", plural(current.loader_workers, "worker"),
                                       current.storage->tier)
                         : "",
                     outcome_phrase(current),
                     saving ? fmt::format(" Row 1 {} {}.", *saving >= 0 ? "saves" : "costs more by",
                                          format_usd(std::abs(*saving)))
                            : "");
}

std::string warning_lines(const std::vector<std::string>& warnings) {
  std::string lines;
  for (const std::string& warning : warnings) {
    lines += labelled("Note", warning);
  }
  return lines;
}

} // namespace advisor
