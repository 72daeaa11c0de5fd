#include "content.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

// Also what a forge would turn into a formula, a mention, a reference or a link.
std::string escaped(std::string_view raw) {
  const std::string text = printable(raw);
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool starts_link = std::string_view(text).substr(i).starts_with("://") ||
                             (c == '.' && i >= 3 && lower(text.substr(i - 3, 3)) == "www");
    const bool is_price = c == '$' && i + 1 < text.size() &&
                          std::isdigit(static_cast<unsigned char>(text[i + 1])) != 0;
    const auto is_word = [&](std::size_t at) {
      return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
    };
    const bool inside_name = c == '_' && is_word(i - 1) && is_word(i + 1);
    if (c == '<' || c == '>' || c == '&') {
      result += c == '<' ? "&lt;" : c == '>' ? "&gt;" : "&amp;";
    } else if (c == '@' || ((c == '#' || c == ':') && is_word(i + 1)) ||
               (c == '-' && i >= 2 && lower(text.substr(i - 2, 2)) == "gh") || starts_link) {
      result += fmt::format("{}&#8203;", c);
    } else {
      result += !is_price && !inside_name &&
                        std::string_view("\\`*_[]|~$!").find(c) != std::string_view::npos
                    ? "\\"
                    : "";
      result += c == '\n' ? ' ' : c;
    }
  }
  return result;
}

std::string table_text(const Table& table) {
  std::string text = "|";
  std::string rule = "|";
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    text += fmt::format(" {} |", escaped(table.headings[i]));
    rule += is_numeric(table, i) ? "---:|" : "---|";
  }
  text += "\n" + rule + "\n";
  const auto add = [&](const std::vector<Cell>& row, std::string_view mark) {
    for (const Cell& cell : row) {
      text += cell.text.empty() ? "| " : fmt::format("| {0}{1}{0} ", mark, escaped(cell.text));
    }
    text += row.empty() ? "" : "|\n";
  };
  for (const auto& row : table.rows) {
    add(row, "");
  }
  add(table.total, "**");
  return text + "\n";
}

std::string section(std::string_view title, const Table& table) {
  return table.rows.empty() ? "" : fmt::format("#### {}\n\n{}", title, table_text(table));
}

std::string plan_section(const SavedPlan& saved, const Report& report) {
  const Plan& plan = saved.plan;
  const Candidate* row = shown_row(plan);
  std::string text =
      fmt::format("### {}{}\n\n", report.plans.size() > 1 ? escaped(saved.name) + ": " : "",
                  escaped(headline(plan)));
  for (const Figure& figure : plan.recommendation
                                  ? key_figures(*plan.recommendation, report.runs_per_month)
                                  : std::vector<Figure>{}) {
    text += fmt::format("- **{}:** {} ({})\n", escaped(figure.label), escaped(figure.value),
                        escaped(figure.detail));
  }
  for (const Figure& fact : facts(saved)) {
    text += fmt::format("- **{}:** {}\n", fact.label, escaped(fact.value));
  }
  text += "\n";
  if (const Candidate* described = described_row(plan)) {
    text += section("The recipe", recipe_table(*described, plan)) +
            section("GPU memory at its peak", memory_table(*described)) +
            section("Time by phase", phase_table(*described));
  }
  text += (plan.recommendation ? section("The bill", bill_table(*plan.recommendation)) : "") +
          section("Candidates", candidate_table(plan)) +
          section("Changes worth making", change_table(plan)) +
          (row != nullptr ? section("Evidence", evidence_table(*row)) : "");
  for (const std::string& caution : cautions(plan)) {
    text += fmt::format("- Note: {}\n", escaped(caution));
  }
  return text;
}

} // namespace

std::string markdown_report(const Report& report) {
  std::vector<std::string> parts;
  if (report.plans.size() > 1) {
    std::string summary =
        fmt::format("## {}\n\n{}", team_headline(report), table_text(team_table(report)));
    summary.pop_back();
    parts.push_back(summary);
  }
  for (const SavedPlan& saved : report.plans) {
    parts.push_back(plan_section(saved, report));
  }
  return join(parts, "\n");
}

} // namespace advisor
