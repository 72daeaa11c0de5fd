#include "verdict_phrases.hpp"

#include "advisor/base/plural.hpp"
#include "advisor/base/shell_words.hpp"
#include "advisor/output/flags.hpp"
#include "advisor/output/wording.hpp"
#include "buying_text.hpp"
#include "phrases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

const Detail* detail_of(const Finding& finding, std::string_view name) {
  const auto found = std::ranges::find(finding.details, name, &Detail::name);
  return found != finding.details.end() ? &*found : nullptr;
}

std::string listed(const std::vector<std::string>& items) {
  return items.size() < 2 ? join(items, "")
                          : join({items.begin(), items.end() - 1}, ", ") + " and " + items.back();
}

std::string rate_in_range(const Candidate& row) {
  return fmt::format("It runs at about {} {}/s", range_phrase(row.samples_per_s, format_number),
                     row.unit);
}

std::string data_phrase(const StorageReport& storage, const Candidate& best) {
  if (best.hours_by_phase.staging == 0) {
    return "read the data from " + storage.tier;
  }
  std::vector<std::string> size = {format_number(storage.size_gib) + " GiB"};
  if (storage.kind == StorageKind::block && storage.iops) {
    size.push_back(format_number(*storage.iops) + " IOPS");
  }
  if (storage.kind == StorageKind::block && storage.mib_s) {
    size.push_back(format_number(*storage.mib_s) + " MiB/s");
  }
  return fmt::format("copy the data to {} ({})", storage.tier, join(size, ", "));
}

std::string batch_phrase(const Candidate& best) {
  const int replica = replica_gpus(best.recipe);
  return fmt::format(
      "batch {} per {}{}", best.batch_per_gpu,
      replica > 1 ? fmt::format("replica of {} GPUs", replica) : "GPU",
      best.accumulation_steps > 1 ? fmt::format(", accumulation {}", best.accumulation_steps) : "");
}

} // namespace

std::string rent_sentence(const Candidate& best) {
  const auto usd_h = all_usd_per_hour(best);
  return fmt::format(
      "Rent {}{}{}{}.", machine_phrase(best),
      best.helpers
          ? fmt::format(" and {} x {} as helpers", best.helpers->count, best.helpers->instance)
          : "",
      usd_h ? fmt::format(" at {} an hour", format_usd(*usd_h)) : "",
      best.trials > 1 ? fmt::format(", for each of the {} trials", format_number(best.trials))
                      : "");
}

std::string cluster_sentence(const SlurmRequest& request, const Candidate& best) {
  return fmt::format("On your cluster, ask the partition {} for {} with {} x {}{}.",
                     request.partition, plural(request.nodes, "node"), best.gpus_per_node, best.gpu,
                     request.trials > 1 ? fmt::format(", for each of the {} trials", request.trials)
                                        : "");
}

std::string time_and_cost_sentence(const Candidate& best) {
  if (!best.hours || !best.cost_usd) {
    return rate_in_range(best) + ". Give --samples N for a time and a bill.";
  }
  const std::string hours = range_phrase(*best.hours, format_hours);
  const std::string usd = range_phrase(*best.cost_usd, format_usd);
  return best.trials > 1
             ? fmt::format("Side by side, they take about {} and cost about {} in all.", hours, usd)
             : fmt::format("It takes about {} and costs about {}.", hours, usd);
}

std::string large_item_sentence(const Candidate& best) {
  constexpr double large_share = 0.15;
  const CostLine* largest = nullptr;
  for (const CostLine& line : best.cost_lines) {
    if (line.item != "compute" && (largest == nullptr || line.usd > largest->usd)) {
      largest = &line;
    }
  }
  if (largest == nullptr || !best.cost_usd || largest->usd <= large_share * best.cost_usd->mid) {
    return "";
  }
  const DataLocation& from = best.data_from;
  return fmt::format("{} of that is for {}.", format_usd(largest->usd),
                     largest->item == "data-transfer" && !from.cloud.empty()
                         ? fmt::format("moving the data from {}/{}", from.cloud, from.region)
                         : replaced(largest->item, "-", " "));
}

std::string cluster_time_sentence(const SlurmRequest& request, const Candidate& best) {
  if (!best.hours || !request.gpu_hours) {
    return rate_in_range(best) + ". Give --samples N for a time.";
  }
  return fmt::format("{} takes about {} after its wait in the queue, and {} {} GPU-hours{}.",
                     request.trials > 1 ? "Each" : "It", range_phrase(*best.hours, format_hours),
                     request.trials > 1 ? "together they use" : "uses",
                     format_number(request.gpu_hours->mid),
                     request.waves > 1 ? fmt::format(" in {} turns", request.waves) : "");
}

std::string sureness_sentence(const Candidate& best) {
  constexpr auto rates =
      std::to_array<std::string_view>({"The storage's rate", "The loader's rate", "The copy rate",
                                       "The GPU's rate", "The exchange's rate"});
  const auto stage = std::ranges::find(best.stages, best.bottleneck, &StageReport::stage);
  if (stage == best.stages.end()) {
    return "";
  }
  const std::string evidence = sentence_of(stage->evidence);
  return fmt::format("Ranges are 80% intervals. {} is {}: {}.",
                     rates.at(static_cast<std::size_t>(stage->stage)), name_of(stage->basis),
                     evidence.substr(0, evidence.find("; ")));
}

std::string failure_phrase(Finding reason) {
  for (Detail& detail : reason.details) { // a remedy says it, and with the fewest
    detail.number = detail.name == "enough_nodes" && reason.code == "nearest-misses"
                        ? std::optional(0.0)
                        : detail.number;
  }
  return sentence_of(reason);
}

std::string settings_phrase(const Candidate& best) {
  std::vector<std::string> chosen = best.chosen;
  std::erase_if(chosen, [](const std::string& setting) {
    return setting.starts_with("batch-size=") || setting.starts_with("accumulation=");
  });
  std::vector<std::string> parts = {batch_phrase(best), join(flags_for(chosen), " ")};
  if (rate_of(best, Stage::cpu)) {
    parts.push_back(plural(best.loader_workers / std::max(best.gpus_per_node, 1), "loader worker") +
                    " per GPU");
  }
  if (best.helpers) {
    parts.push_back(plural(best.helpers->workers, "worker") + " per helper");
  }
  if (is_on_gpu(best.placement)) {
    parts.emplace_back(best.placement == Placement::gpu_decode ? "decode and augment on the GPU"
                                                               : "augment on the GPU");
  }
  if (best.hours_by_phase.conversion > 0) {
    parts.emplace_back("pack the files into records first");
  }
  if (best.storage) {
    parts.push_back(data_phrase(*best.storage, best));
  }
  if (constexpr double large_gib = 100;
      best.checkpoints && best.checkpoints->room_gib > large_gib) {
    parts.push_back(fmt::format("{} GiB of disk for weights and checkpoints",
                                format_number(best.checkpoints->room_gib)));
  }
  if (const auto& spot = best.spot) {
    parts.push_back(fmt::format(
        "a checkpoint every {} ({})", format_hours(spot->checkpoint_every_hours),
        spot->interruptions < 0.5
            ? "an interruption is unlikely"
            : "the time allows for " + plural(std::round(spot->interruptions), "interruption")));
  }
  std::erase(parts, "");
  return join(parts, "; ");
}

std::string global_batch_phrase(const Candidate& best) {
  const auto& from = best.global_batch_raised_from;
  if (!from) {
    return "";
  }
  const std::string batch = format_number(global_batch_of(best));
  return !best.chosen.empty() && best.chosen.front().starts_with("batch-size=")
             ? fmt::format("a global batch of {}: tune the learning rate for it, or fix another "
                           "with --global-batch",
                           batch)
             : fmt::format("a global batch of {}, up from {}: retune the learning rate, or give "
                           "--global-batch {}",
                           batch, format_number(*from), *from);
}

std::string bottleneck_phrase(const Candidate& best) {
  std::string text = fmt::format("{}, at {} {}/s", limit_phrase(best.bottleneck),
                                 format_number(best.samples_per_s.mid), best.unit);
  if (best.gpu_utilization) {
    text += fmt::format("; {} {:.0f}% busy", best.bottleneck == Stage::gpu ? "it is" : "the GPU is",
                        100 * *best.gpu_utilization);
  }
  if (best.gpu_memory_gib && best.gpu_memory_by_kind) {
    text += fmt::format(" and uses {} of {} GiB", format_number(*best.gpu_memory_gib),
                        format_number(best.gpu_memory_by_kind->capacity_gib));
  }
  return text + long_phases_phrase(best);
}

std::string more_gpus_sentence(const Plan& plan) {
  const auto found =
      std::ranges::find(plan.other_choices, Contrast::more_gpus, &OtherChoice::contrast);
  if (found == plan.other_choices.end() || !found->candidate.hours || !found->candidate.cost_usd) {
    return "";
  }
  const Candidate& row = found->candidate;
  return fmt::format("more GPUs cost little extra: {} x {} takes {} for {}", row.nodes,
                     row.instance, format_hours(row.hours.value_or(Range{}).mid),
                     format_usd(row.cost_usd.value_or(Range{}).mid));
}

std::string today_phrase(const Plan& plan) {
  if (!plan.current) {
    return "";
  }
  const Candidate& now = *plan.current;
  const std::string name = fmt::format("{} x {}{}", now.nodes, market_prefix(now), now.instance);
  if (now.misfit) {
    return fmt::format("{} cannot run the job: {}", name, misfit_phrase(now));
  }
  if (!now.hours || !now.cost_usd) {
    return fmt::format("{} runs {} {}/s for {} an hour", name, format_number(now.samples_per_s.mid),
                       now.unit, format_usd(all_usd_per_hour(now).value_or(0)));
  }
  const auto saving = saving_usd(plan);
  return fmt::format("{} takes {} for {}{}", name, format_hours(now.hours->mid),
                     format_usd(now.cost_usd->mid),
                     !saving        ? ""
                     : *saving >= 0 ? ", so this plan saves " + format_usd(*saving)
                                    : fmt::format(", which is {} less", format_usd(-*saving)));
}

std::string choice_phrase(const Candidate& row) {
  return fmt::format(
      "{} x {}{} on {} ({} x {}): {}", row.nodes, market_prefix(row), row.instance, row.cloud,
      row.nodes * row.gpus_per_node, row.gpu,
      row.hours && row.cost_usd
          ? fmt::format("{}, {}", format_hours(row.hours->mid), format_usd(row.cost_usd->mid))
          : fmt::format("{} {}/s, {} an hour", format_number(row.samples_per_s.mid), row.unit,
                        format_usd(all_usd_per_hour(row).value_or(0))));
}

std::string_view contrast_phrase(Contrast contrast) {
  constexpr auto phrases =
      std::to_array<std::string_view>({"another GPU", "another seller", "a large cloud",
                                       "much faster", "much cheaper", "more GPUs"});
  return phrases.at(static_cast<std::size_t>(contrast));
}

std::vector<std::string> changes_named(const Suggestion& suggestion) {
  const Detail* changes = detail_of(suggestion.summary, "changes");
  return changes != nullptr ? changes->texts : split(suggestion.change, '+');
}

std::string saving_phrase(const Suggestion& suggestion, Objective objective) {
  const Detail* cautions = detail_of(suggestion.summary, "cautions");
  if (cautions == nullptr) { // it was saved, and is only words
    return sentence_of(suggestion.summary);
  }
  std::vector<std::string> names;
  for (const std::string& name : changes_named(suggestion)) {
    names.push_back(sentence_of({"named-change", {{"name", name}}}));
  }
  for (std::string& name : names) { // in a list, the clause after a comma would run on
    if (const auto comma = name.find(", "); names.size() > 1 && comma != std::string::npos) {
      name = fmt::format("{} ({})", name.substr(0, comma), name.substr(comma + 2));
    }
  }
  const Candidate& row = suggestion.candidate;
  const std::string usd = row.cost_usd ? " for " + format_usd(row.cost_usd->mid) : "";
  const std::string gain = !suggestion.saving_usd ? "meet the target" + usd
                           : objective == Objective::time && row.hours
                               ? fmt::format("finish in {}{}", format_hours(row.hours->mid), usd)
                               : "save " + format_usd(*suggestion.saving_usd);
  return fmt::format("{}, to {}{}", listed(names), gain,
                     cautions->parts.empty()
                         ? ""
                         : fmt::format(" ({})", join(sentences_of(cautions->parts), "; ")));
}

std::string remedy_phrase(const Remedy& remedy) {
  std::vector<std::string> parts;
  if (!remedy.settings.empty()) {
    parts.push_back(join(flags_for(remedy.settings), " "));
  }
  if (!remedy.dropped.empty()) {
    parts.push_back("leaving out " + listed(flags_for(remedy.dropped)));
  }
  return listed(parts);
}

std::string next_step_phrase(const Plan& plan, const Asking& asking) {
  if (!plan.recommendation) {
    return "";
  }
  const std::optional<JobSource>& source = plan.workload.source;
  const bool has_command =
      source && (!source->command.empty() || trainer_file_in(*source) != nullptr);
  const bool is_saved = !asking.saved_as.empty();
  return fmt::format("{}advisor export {} --to {}{}", is_saved ? "" : "add -o plan.json, then: ",
                     is_saved ? shell_word(printable(asking.saved_as)) : "plan.json",
                     asking.export_target, has_command ? "" : " --command 'python train.py'");
}

} // namespace advisor
