#include "charts.hpp"

#include "../text/phrases.hpp"
#include "content.hpp"
#include "svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

using Kind = Axis::Kind;
constexpr double plot_left = 54;
constexpr double plot_right = chart_width - 14;
constexpr double plot_height = 270;

std::string round_usd(double usd) {
  return usd >= 1 || usd == 0 ? "$" + format_number(usd) : fmt::format("${:.2g}", usd);
}

// A stage a hundred times faster than the limit would flatten the bars that matter.
Chart stage_chart(const Candidate& row) {
  constexpr double pitch = 42;
  constexpr double left = 62;
  double slowest = unlimited;
  double fastest = 1;
  for (const StageReport& stage : row.stages) {
    slowest = std::min(slowest, stage.range ? stage.range->mid : unlimited);
    fastest = std::max(fastest, stage.range ? stage.range->high : 0);
  }
  const Axis x(Kind::linear, {std::min(fastest, 4 * slowest)}, left, plot_right - 12);
  Svg svg;
  double y = 4;
  for (const StageReport& stage : row.stages) {
    const bool limits = stage.stage == row.bottleneck;
    svg.text(limits ? "strong end" : "end", left - 8, y + 28, name_of(stage.stage));
    if (const auto& rate = stage.range) {
      svg.text(limits ? "strong limit-text" : "tick", left, y + 12,
               fmt::format("{}, {}{}", format_number(rate->mid), name_of(stage.basis),
                           limits ? ": the bottleneck" : ""));
      svg.rect(limits ? "limit" : "bar", left, y + 17, x.at(rate->mid) - left, 14);
      svg.line("whisker", x.at(rate->low), y + 24, x.at(rate->high), y + 24);
      if (rate->mid > x.ticks().back()) {
        svg.text("tick", x.to_px() + 3, y + 28, "»");
      }
    } else {
      svg.text("tick", left, y + 28, "sets no limit");
    }
    y += pitch;
  }
  return {"What limits the job",
          fmt::format("Each stage's own rate in {}/s, with its range.", row.unit),
          svg.finish(fmt::format("Stage rates; {} is the bottleneck", name_of(row.bottleneck)), y)};
}

// A job with no length is drawn by its rate and its hourly price.
struct Placed {
  Range time;
  Range cost;
  std::string tip;
};

Placed placed_of(const Candidate& row) {
  const double usd_h = all_usd_per_hour(row).value_or(0);
  const Range cost = row.cost_usd.value_or(Range{usd_h, usd_h, usd_h});
  return {row.hours.value_or(row.samples_per_s), cost,
          fmt::format("{} × {}: {}, {}", row.nodes, row.instance,
                      row.hours ? format_hours(row.hours->mid)
                                : format_number(row.samples_per_s.mid) + "/s",
                      format_usd(cost.mid))};
}

void draw_target(Svg& svg, const Target& target, bool timed, const Axis& x, const Axis& y) {
  const auto limit = timed ? target.deadline_hours : target.samples_per_s;
  if (limit) {
    const double at = x.at(*limit);
    svg.rect("missed", timed ? at : x.from_px(), y.to_px(),
             timed ? x.to_px() - at : at - x.from_px(), y.from_px() - y.to_px());
    svg.line("target", at, y.from_px(), at, y.to_px());
    const bool on_left = at < chart_width / 2;
    svg.text(on_left ? "limit-text" : "limit-text end", at + (on_left ? 5 : -5), y.to_px() + 13,
             timed ? "deadline" : "target");
  }
  if (target.budget_usd) {
    const double at = y.at(*target.budget_usd);
    svg.rect("missed", x.from_px(), y.to_px(), x.to_px() - x.from_px(), at - y.to_px());
    svg.line("target", x.from_px(), at, x.to_px(), at);
    svg.text("limit-text", x.from_px() + 5, at + 13, "budget");
  }
}

Chart cost_chart(const Plan& plan, const Candidate& shown) {
  const Target& target = plan.request.target;
  const bool timed = shown.hours.has_value();
  std::vector<Placed> rows = {placed_of(shown)};
  std::ranges::transform(plan.alternatives, std::back_inserter(rows), placed_of);
  std::vector<Placed> frontier;
  std::ranges::transform(plan.frontier, std::back_inserter(frontier), placed_of);
  std::vector<double> times = {
      (timed ? target.deadline_hours : target.samples_per_s).value_or(rows[0].time.mid)};
  std::vector<double> costs = {target.budget_usd.value_or(rows[0].cost.mid)};
  for (const Placed& row : rows) {
    times.insert(times.end(), {row.time.low, row.time.high});
    costs.insert(costs.end(), {row.cost.low, row.cost.high});
  }
  for (const Placed& point : frontier) {
    times.push_back(point.time.mid);
    costs.push_back(point.cost.mid);
  }
  const Axis x(Kind::logarithmic, times, plot_left, plot_right);
  const Axis y(Kind::logarithmic, costs, plot_height - 24, 8);
  Svg svg;
  svg.grid(x, timed ? format_hours : format_number, y, round_usd);
  draw_target(svg, target, timed, x, y);
  std::vector<std::pair<double, double>> line;
  line.reserve(frontier.size());
  for (const Placed& point : frontier) {
    line.emplace_back(x.at(point.time.mid), y.at(point.cost.mid));
  }
  svg.path("curve", line);
  for (const Placed& point : frontier) {
    svg.dot("hollow", x.at(point.time.mid), y.at(point.cost.mid), point.tip);
  }
  for (std::size_t i = rows.size(); i-- > 0;) {
    const auto& [time, cost, tip] = rows[i];
    // A slow run is a dear one, so the range runs along the diagonal.
    svg.line(i == 0 ? "range chosen" : "range", x.at(time.low), y.at(cost.low), x.at(time.high),
             y.at(cost.high));
    svg.dot(i == 0 ? "chosen" : "other", x.at(time.mid), y.at(cost.mid), tip);
    if (i < 9 && plan.recommendation) {
      svg.text(i == 0 ? "strong" : "tick", x.at(time.mid) + 6, y.at(cost.mid) + 13,
               std::to_string(i + 1));
    }
  }
  return {timed ? "Cost against time" : "Hourly cost against speed",
          timed ? "Numbered dots are the candidates, with their ranges. The line is the frontier: "
                  "the cheapest way to each time."
                : "Numbered dots are the candidates, with their ranges.",
          svg.finish("The candidates, the frontier and the target", plot_height)};
}

void draw_vcpu_panel(Svg& svg, const Plan& plan, const Candidate& shown, const Axis& x,
                     const Axis& y, bool by_cost) {
  std::vector<std::pair<double, double>> line;
  for (const VcpuPoint& point : plan.vcpu_curve) {
    if (!by_cost && point.instance.empty()) {
      line.emplace_back(x.at(point.vcpus_per_gpu), y.at(point.samples_per_s.mid));
    }
  }
  svg.path("curve", line);
  for (const VcpuPoint& point : plan.vcpu_curve) {
    if (const auto value = by_cost ? point.cost_usd : point.samples_per_s;
        value && !point.instance.empty()) {
      const bool chosen = point.instance == shown.instance;
      const double at = x.at(point.vcpus_per_gpu);
      svg.line(chosen ? "range chosen" : "range", at, y.at(value->low), at, y.at(value->high));
      svg.dot(chosen ? "chosen" : "other", at, y.at(value->mid),
              fmt::format("{}: {}", point.instance,
                          by_cost ? format_usd(value->mid) : format_number(value->mid) + "/s"));
    }
  }
}

Chart vcpu_chart(const Plan& plan, const Candidate& shown) {
  std::vector<double> vcpus;
  std::vector<double> rates;
  std::vector<double> costs;
  for (const VcpuPoint& point : plan.vcpu_curve) {
    vcpus.push_back(point.vcpus_per_gpu);
    rates.push_back(point.instance.empty() ? point.samples_per_s.mid : point.samples_per_s.high);
    if (point.cost_usd) {
      costs.push_back(point.cost_usd->high);
    }
  }
  const double bottom = plot_height - 24;
  const double middle = costs.empty() ? bottom : 124;
  const Axis x(Kind::logarithmic, vcpus, plot_left, plot_right);
  const Axis by_rate(Kind::linear, rates, middle, 22);
  Svg svg;
  svg.text("tick", plot_left, 13, shown.unit + "/s");
  svg.grid(x, costs.empty() ? format_number : nullptr, by_rate, format_number);
  draw_vcpu_panel(svg, plan, shown, x, by_rate, false);
  if (!costs.empty()) {
    const Axis by_cost(Kind::linear, costs, bottom, middle + 28);
    svg.text("tick", plot_left, middle + 20, "bill");
    svg.grid(x, format_number, by_cost, round_usd);
    draw_vcpu_panel(svg, plan, shown, x, by_cost, true);
  }
  return {"Speed and cost against vCPUs per GPU",
          "The line is this machine with other vCPU counts. Dots are the shapes on sale with the "
          "same GPUs.",
          svg.finish("Throughput and cost against vCPUs per GPU", plot_height)};
}

Chart bill_chart(const Candidate& row) {
  constexpr double pitch = 30;
  constexpr double left = 146;
  const auto usd_of = [](const std::vector<Cell>& line) { return line.back().number.value_or(0); };
  auto lines = bill_table(row).rows; // rounded as the table has them
  std::ranges::stable_sort(lines, std::greater(), usd_of);
  Svg svg;
  double y = 6;
  for (const auto& line : lines) {
    const double width =
        (plot_right - left - 70) * usd_of(line) / std::max(usd_of(lines.front()), 0.01);
    svg.text("end", left - 8, y + 13, line.front().text);
    svg.rect("chosen", left, y + 1, width, 16);
    svg.text("tick", left + width + 6, y + 13, line.back().text);
    y += pitch;
  }
  return {"The bill by item", "At the middle estimate.", svg.finish("The bill by item", y)};
}

// One bar that stands for the whole GPU, over a legend with the figures.
Chart memory_chart(const Candidate& row, const MemoryReport& memory) {
  constexpr double pitch = 24;
  constexpr double bar_height = 34;
  const Table table = memory_table(row);
  const double used_gib = table.total.at(1).number.value_or(0);
  const double per_gib = (chart_width - 2) / std::max(memory.capacity_gib, used_gib);
  const auto kinds = kinds_of(memory);
  Svg svg;
  svg.rect("free", 1, 1, per_gib * memory.capacity_gib, bar_height);
  double x = 1;
  double y = bar_height + 14;
  const auto legend = [&](std::string_view style, const std::vector<Cell>& line) {
    svg.rect(style, 1, y + 2, 13, 13);
    svg.text("legend", 22, y + 13, line.at(0).text);
    svg.text("legend end", 300, y + 13, line.at(1).text);
    svg.text("legend tick end", chart_width - 1, y + 13, line.at(2).text);
    y += pitch;
  };
  for (const std::vector<Cell>& line : table.rows) {
    // A kind has the same colour in every report.
    const auto kind =
        std::ranges::find(kinds, line.at(0).text, [](const auto& each) { return each.first; });
    const std::string style = fmt::format("kind{}", kind - kinds.begin());
    svg.rect(style, x, 1, per_gib * kind->second, bar_height);
    x += per_gib * kind->second;
    legend(style, line);
  }
  const double free_gib = std::max(memory.capacity_gib - used_gib, 0.0);
  legend("free", {{"free"},
                  {format_bytes(std::round(free_gib * kib) / kib * gib)},
                  {fmt::format("{:.0f}%", 100 * free_gib / memory.capacity_gib)}});
  return {"GPU memory by kind",
          fmt::format("What one {} holds at the peak of a step: {} of its {} GiB.", row.gpu,
                      format_number(used_gib), format_number(memory.capacity_gib)),
          svg.finish("GPU memory by kind", y)};
}

Chart phase_chart(const Table& phases) {
  constexpr double pitch = 30;
  constexpr double left = 116;
  double longest = 0;
  for (const auto& line : phases.rows) {
    longest = std::max(longest, line.at(1).number.value_or(0));
  }
  Svg svg;
  double y = 6;
  for (const auto& line : phases.rows) {
    const double width = (plot_right - left - 116) * line.at(1).number.value_or(0) / longest;
    svg.text("legend end", left - 8, y + 13, line.at(0).text);
    svg.rect(line.at(0).text == "training" ? "chosen" : "bar", left, y + 1, width, 16);
    svg.text("legend tick", left + width + 6, y + 13,
             fmt::format("{}, {}", line.at(1).text, line.at(2).text));
    y += pitch;
  }
  return {"Time by phase", fmt::format("At the middle estimate of {}.", phases.total.at(1).text),
          svg.finish("Time by phase", y)};
}

} // namespace

std::vector<Chart> charts_of(const Plan& plan) {
  std::vector<Chart> charts;
  const Candidate* described = described_row(plan);
  const Candidate* shown = shown_row(plan);
  if (described != nullptr && described->gpu_memory_by_kind) {
    charts.push_back(memory_chart(*described, *described->gpu_memory_by_kind));
  }
  if (const Table phases = described != nullptr ? phase_table(*described) : Table{};
      !phases.rows.empty()) {
    charts.push_back(phase_chart(phases));
  }
  if (shown == nullptr) {
    return charts;
  }
  if (!shown->cost_lines.empty()) {
    charts.push_back(bill_chart(*shown));
  }
  charts.insert(charts.end(), {stage_chart(*shown), cost_chart(plan, *shown)});
  if (!plan.vcpu_curve.empty()) {
    charts.push_back(vcpu_chart(plan, *shown));
  }
  return charts;
}

} // namespace advisor
