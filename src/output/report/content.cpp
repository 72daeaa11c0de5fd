#include "content.hpp"

#include "../text/buying_text.hpp"
#include "../text/gravity.hpp"
#include "../text/phrases.hpp"
#include "advisor/base/text.hpp"
#include "advisor/output/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace advisor {
namespace {

std::string dollars(double usd) {
  const double cents = std::round(usd * 100);
  const double whole = std::floor(cents / 100);
  return fmt::format("${}.{:02.0f}", format_number(whole), cents - 100 * whole);
}

Cell money(double usd) { return {dollars(usd), usd}; }

// With enough digits for a product to come out to the cent, and never an exponent.
std::string precise(double value) {
  const int decimals =
      std::clamp(5 - static_cast<int>(std::floor(std::log10(std::max(value, 1e-12)))), 2, 12);
  std::string text = fmt::format("{:.{}f}", value, decimals);
  text.erase(std::max(text.find_last_not_of('0') + 1, text.find('.') + 3));
  return text;
}

// Each rounded up or down so that they add up to their rounded sum.
std::vector<double> in_whole_cents(const std::vector<double>& usd) {
  std::vector<double> cents(usd.size());
  std::ranges::transform(usd, cents.begin(), [](double each) { return std::floor(each * 100); });
  std::vector<std::size_t> by_remainder(usd.size());
  std::iota(by_remainder.begin(), by_remainder.end(), 0);
  std::ranges::stable_sort(by_remainder, {},
                           [&](std::size_t i) { return cents[i] - usd[i] * 100; });
  double left = std::round(std::reduce(usd.begin(), usd.end()) * 100) -
                std::reduce(cents.begin(), cents.end());
  for (const std::size_t i : by_remainder) {
    cents[i] = (cents[i] + (left-- > 0 ? 1 : 0)) / 100;
  }
  return cents;
}

std::string span(Range range, std::string (*format)(double)) {
  return format(range.low) + " to " + format(range.high);
}

std::string rate_phrase(Range rate) {
  return format_number(rate.mid) + "/s" +
         (rate.low < rate.high ? " (" + span(rate, format_number) + ")" : "");
}

std::string place_of(const Candidate& row) {
  return row.cloud + (has_region(row) ? " " + row.region : "") +
         (row.market > Market::on_demand
              ? ", " + std::string(name_of(row.market.value_or(Market{})))
              : "");
}

std::string count_and_type(const Candidate& row) {
  return fmt::format("{} × {}", row.nodes, row.instance);
}

Cell hours_cell(const Candidate& row) {
  return row.hours ? Cell{format_hours(row.hours->mid), row.hours->mid} : Cell{"-"};
}

std::vector<Cell> candidate_row(const Candidate& row, double rank) {
  const double usd_h = all_usd_per_hour(row).value_or(0);
  const std::string changes = changes_phrase(row);
  return {{format_number(rank), rank},
          {count_and_type(row)},
          row.cost_usd ? money(row.cost_usd->mid) : Cell{dollars(usd_h) + "/h", usd_h},
          hours_cell(row),
          row.cost_usd ? Cell{span(*row.cost_usd, format_usd), row.cost_usd->high} : Cell{"-"},
          {place_of(row)},
          {fmt::format("{} × {}", row.gpus_per_node, row.gpu)},
          {format_number(row.vcpus_per_node / row.gpus_per_node),
           row.vcpus_per_node / row.gpus_per_node},
          {(row.storage ? row.storage->tier : "-") + (changes.empty() ? "" : ", " + changes)},
          {format_number(row.samples_per_s.mid), row.samples_per_s.mid},
          {std::string(name_of(row.bottleneck))}};
}

std::vector<double> team_bills(const Report& report) {
  std::vector<double> bills;
  bills.reserve(report.plans.size());
  for (const SavedPlan& saved : report.plans) {
    const auto& row = saved.plan.recommendation;
    bills.push_back(row && row->cost_usd ? row->cost_usd->mid : 0);
  }
  return bills;
}

Cell share_cell(double share) {
  return {share < 0.005 ? "under 1%" : fmt::format("{:.0f}%", 100 * share), share};
}

std::string recipe_label(std::string_view key) {
  constexpr auto labels = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"batch_size", "micro-batch"},
       {"lora", "LoRA rank"},
       {"lora_targets", "LoRA targets"},
       {"quantize", "frozen weights"},
       {"half_weights", "16-bit weights"},
       {"tp", "tensor parallelism"},
       {"pp", "pipeline stages"},
       {"cp", "context parallelism"},
       {"ep", "expert parallelism"}});
  const auto* found = std::ranges::find(labels, key, [](const auto& each) { return each.first; });
  return found != labels.end() ? std::string(found->second) : replaced(std::string(key), "_", " ");
}

} // namespace

bool is_numeric(const Table& table, std::size_t column) {
  return std::ranges::any_of(table.rows,
                             [&](const auto& row) { return row.at(column).number.has_value(); });
}

const Candidate* shown_row(const Plan& plan) {
  if (plan.recommendation) {
    return &*plan.recommendation;
  }
  // One that cannot run has no figures to show, and the reason names it.
  return plan.infeasible && plan.infeasible->nearest && !plan.infeasible->nearest->misfit
             ? &*plan.infeasible->nearest
             : nullptr;
}

const Candidate* described_row(const Plan& plan) {
  return !plan.recommendation && plan.slurm && plan.slurm->candidate ? &*plan.slurm->candidate
                                                                     : shown_row(plan);
}

std::string headline(const Plan& plan) {
  if (!plan.recommendation) {
    return plan.slurm && plan.slurm->request ? "Only your own cluster meets the target"
                                             : "Nothing meets the target";
  }
  const Candidate& row = *plan.recommendation;
  return fmt::format("Rent {} on {} for about {}", count_and_type(row), place_of(row),
                     row.cost_usd ? dollars(row.cost_usd->mid)
                                  : dollars(all_usd_per_hour(row).value_or(0)) + " an hour");
}

std::vector<Figure> key_figures(const Candidate& row, std::optional<double> runs_per_month) {
  std::vector<Figure> figures;
  if (row.cost_usd && row.hours) {
    figures = {{"Bill", dollars(row.cost_usd->mid), span(*row.cost_usd, format_usd)},
               {"Time", format_hours(row.hours->mid), span(*row.hours, format_hours)}};
    if (runs_per_month) {
      figures.push_back(
          {fmt::format("A month, at {} runs", format_number(*runs_per_month)),
           dollars(*runs_per_month * row.cost_usd->mid),
           span({*runs_per_month * row.cost_usd->low, 0, *runs_per_month * row.cost_usd->high},
                format_usd)});
    }
  } else {
    figures = {
        {"Machines, an hour", dollars(all_usd_per_hour(row).value_or(0)), "the job has no length"}};
  }
  figures.push_back({fmt::format("Speed, {}/s", row.unit), format_number(row.samples_per_s.mid),
                     span(row.samples_per_s, format_number)});
  figures.push_back({"GPUs busy", fmt::format("{:.0f}%", 100 * row.gpu_utilization.value_or(0)),
                     row.idle_gpu_usd
                         ? "idle time costs " + dollars(std::max(*row.idle_gpu_usd, 0.0))
                         : "while training"});
  return figures;
}

std::vector<Figure> facts(const SavedPlan& saved) {
  const Plan& plan = saved.plan;
  const Candidate* row = shown_row(plan);
  std::vector<Figure> all = {
      {"Your cluster", plan.slurm ? slurm_sentences(*plan.slurm) : ""},
      {"To submit",
       plan.slurm && plan.slurm->request ? join(sbatch_command(*plan.slurm->request), " ") : ""},
      {"Why", plan.infeasible ? sentence_of(plan.infeasible->reason) : ""},
      {"To set", row != nullptr ? chosen_sentence(*row) : ""},
      {"Trials", row != nullptr ? trials_sentence(*row) : ""},
      {"Batch", row != nullptr ? raised_batch_sentence(*row) : ""},
      {"Job", saved.job},
      {"Target", target_phrase(plan.request.target, plan.workload)},
      {plan.recommendation ? "Machines" : "Nearest", row != nullptr ? machine_phrase(*row) : ""},
      {"Set-up", row != nullptr ? setup_phrase(*row) : ""},
      {"Spot", row != nullptr ? spot_phrase(*row) : ""},
      {"Terms", row != nullptr ? terms_phrase(*row) : ""},
      {"Quota", row != nullptr ? quota_phrase(*row) : ""},
      {"On spot", lost_spot_phrase(plan)},
      {"Today", plan.current ? current_phrase(*plan.current, plan) : ""},
      {"Tie", plan.tie ? tie_phrase(*plan.tie) : ""}};
  std::erase_if(all, [](const Figure& fact) { return fact.value.empty(); });
  return all;
}

std::vector<std::string> cautions(const Plan& plan) {
  std::vector<std::string> lines;
  std::ranges::transform(graded_warnings(plan), std::back_inserter(lines), &GradedWarning::text);
  if (const Candidate* row = shown_row(plan)) {
    for (const std::string& assumption : sentences_of(row->assumptions)) {
      lines.push_back("Assumed: " + assumption + ".");
    }
  }
  lines.push_back("Not modelled: " + join(sentences_of(plan.not_modelled), "; ") + ".");
  lines.emplace_back("These are predictions at list prices unless marked. Ranges run from the 10th "
                     "to the 90th percentile.");
  return lines;
}

Table bill_table(const Candidate& row) {
  std::vector<double> usd(row.cost_lines.size());
  std::ranges::transform(row.cost_lines, usd.begin(), &CostLine::usd);
  const std::vector<double> shown = in_whole_cents(usd);
  Table table{{"Item", "Quantity × unit price", "Cost"}};
  for (std::size_t i = 0; i < usd.size(); ++i) {
    const CostLine& line = row.cost_lines[i];
    table.rows.push_back(
        {{line.item},
         {fmt::format("{} {} × ${}", precise(line.quantity),
                      line.unit.starts_with("1k ") ? "thousand" + line.unit.substr(2) : line.unit,
                      precise(line.unit_usd))},
         money(shown[i])});
  }
  table.total = {{"Total"}, {""}, money(std::reduce(usd.begin(), usd.end()))};
  return table;
}

Table recipe_table(const Candidate& row, const Plan& plan) {
  constexpr auto always = std::to_array<std::string_view>(
      {"batch_size", "global_batch", "accumulation", "precision", "recompute", "sharding"});
  Recipe recipe = row.recipe;
  recipe.accumulation = row.accumulation_steps;
  Table table{{"Setting", "Value", "From"}};
  for (const RecipeField& field : recipe_fields()) {
    const auto value = field.get(recipe);
    if (!value || (value == field.get({}) && std::ranges::count(always, field.key) == 0)) {
      continue;
    }
    const bool is_chosen =
        std::ranges::count(row.chosen, as_assignments({{&field, *value}}).front()) > 0;
    const bool follows = (field.key == "global_batch" || field.key == "accumulation") &&
                         value != field.get(plan.workload.recipe);
    table.rows.push_back({{recipe_label(field.key)},
                          {!field.is_switch   ? replaced(*value, ",", ", ")
                           : *value == "true" ? "on"
                                              : "off"},
                          {is_chosen ? "the search"
                           : follows ? "the GPU count"
                                     : "the job"}});
  }
  return table;
}

Table memory_table(const Candidate& row) {
  Table table{{"Kind", "Size", "Of the GPU"}};
  if (const auto& memory = row.gpu_memory_by_kind) {
    const auto line = [&](std::string_view name, double size_gib) {
      return std::vector<Cell>{{std::string(name)},
                               {format_bytes(size_gib * gib), size_gib},
                               share_cell(size_gib / memory->capacity_gib)};
    };
    double all_gib = 0;
    for (const auto& [name, size_gib] : kinds_of(*memory)) {
      all_gib += size_gib;
      if (size_gib > 0) {
        table.rows.push_back(line(name, size_gib));
      }
    }
    table.total = line("Total", all_gib);
  }
  return table;
}

Table phase_table(const Candidate& row) {
  Table table{{"Phase", "Time", "Share"}};
  if (row.hours) {
    for (const auto& [name, hours] : phases_of(row.hours_by_phase)) {
      if (hours * seconds_per_hour >= 0.5) {
        table.rows.push_back({{std::string(name)},
                              {format_hours(hours), hours},
                              share_cell(hours / row.hours->mid)});
      }
    }
    table.total = {{"Total"}, hours_cell(row), {""}};
  }
  return table;
}

Table candidate_table(const Plan& plan) {
  Table table{{"#", "Machines", "Cost", "Time", "Cost range", "Where", "GPUs", "vCPU/GPU", "Data",
               unit_of(plan.workload) + "/s", "Limit"}};
  if (plan.recommendation) {
    table.rows.push_back(candidate_row(*plan.recommendation, 1));
  }
  for (const Candidate& row : plan.alternatives) {
    table.rows.push_back(candidate_row(row, static_cast<double>(table.rows.size() + 1)));
  }
  return table;
}

Table change_table(const Plan& plan) {
  Table table{{"Change", "Saves", "One-off"}};
  for (const Suggestion& change : plan.suggestions) {
    const double usd = change.saving_usd.value_or(0);
    table.rows.push_back(
        {{sentence_of(change.summary)},
         change.saving_usd ? Cell{(usd < 0 ? "-" : "") + dollars(std::abs(usd)), usd} : Cell{"-"},
         money(change.one_off_usd)});
  }
  return table;
}

Table evidence_table(const Candidate& row) {
  Table table{{"Figure", "Value", "Basis", "Rests on"}};
  for (const StageReport& stage : row.stages) {
    table.rows.push_back({{fmt::format("{} stage", name_of(stage.stage))},
                          {stage.range ? rate_phrase(*stage.range) : "no limit"},
                          {stage.range ? std::string(name_of(stage.basis)) : "-"},
                          {sentence_of(stage.evidence)}});
  }
  const auto dated = [](const std::string& as_of) {
    return as_of.empty() ? "undated" : "as of " + as_of;
  };
  table.rows.push_back({{"machine price"},
                        {"$" + precise(row.usd_per_hour.value_or(0) / row.nodes) + " an hour"},
                        {dated(row.price_as_of)},
                        {row.price_source}});
  if (row.storage) {
    table.rows.push_back({{"storage prices"},
                          {row.storage->tier},
                          {dated(row.storage_prices_as_of)},
                          {"the cloud's list prices"}});
  }
  return table;
}

Table team_table(const Report& report) {
  const std::vector<double> bills = team_bills(report);
  const double runs = report.runs_per_month.value_or(1);
  std::vector<double> monthly(bills.size());
  std::ranges::transform(bills, monthly.begin(), [&](double usd) { return usd * runs; });
  const std::vector<double> shown = in_whole_cents(bills);
  const std::vector<double> shown_monthly = in_whole_cents(monthly);
  Table table{{"Job", "Machines", "Where", "Time", "A run", "A month"}};
  for (std::size_t i = 0; i < bills.size(); ++i) {
    const SavedPlan& saved = report.plans[i];
    const auto& row = saved.plan.recommendation;
    table.rows.push_back({{saved.name},
                          {row ? count_and_type(*row) : "nothing meets its target"},
                          {row ? place_of(*row) : "-"},
                          row ? hours_cell(*row) : Cell{"-"},
                          bills[i] > 0 ? money(shown[i]) : Cell{"-"},
                          bills[i] > 0 ? money(shown_monthly[i]) : Cell{"-"}});
  }
  const double total = std::reduce(bills.begin(), bills.end());
  table.total = {{"Total"}, {""}, {""}, {""}, money(total), money(total * runs)};
  if (!report.runs_per_month) {
    table.headings.pop_back();
    table.total.pop_back();
    for (auto& row : table.rows) {
      row.pop_back();
    }
  }
  return table;
}

std::string team_headline(const Report& report) {
  const std::vector<double> bills = team_bills(report);
  const double total = std::reduce(bills.begin(), bills.end());
  const auto without = std::ranges::count(bills, 0.0);
  return fmt::format("The {} jobs come to about {}{}", bills.size(),
                     report.runs_per_month ? dollars(total * *report.runs_per_month) + " a month"
                                           : dollars(total) + " to run once",
                     without > 0 ? fmt::format(", not counting {} with no bill", without) : "");
}

} // namespace advisor
