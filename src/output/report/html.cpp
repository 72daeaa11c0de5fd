#include "charts.hpp"
#include "content.hpp"
#include "page_assets.hpp"
#include "svg.hpp"

#include <fmt/core.h>

namespace advisor {
namespace {

enum class Sorting : unsigned char { fixed, sortable };

std::string row_html(const Table& table, const std::vector<Cell>& row) {
  std::string html = "<tr>";
  for (std::size_t i = 0; i < row.size(); ++i) {
    const Cell& cell = row[i];
    html += fmt::format("<td{}{}>{}</td>", is_numeric(table, i) ? R"( class="number")" : "",
                        cell.number ? fmt::format(R"( data-sort="{:.8g}")", *cell.number) : "",
                        html_escaped(cell.text));
  }
  return html + "</tr>\n";
}

std::string table_html(const Table& table, Sorting sorting) {
  const bool sortable = sorting == Sorting::sortable;
  std::string html = fmt::format(R"(<div class="scroll"><table{}><thead><tr>)",
                                 sortable ? R"( class="sortable")" : "");
  for (std::size_t i = 0; i < table.headings.size(); ++i) {
    const std::string text = html_escaped(table.headings[i]);
    html += fmt::format(R"(<th scope="col"{}>{}</th>)",
                        is_numeric(table, i) ? R"( class="number")" : "",
                        sortable ? "<button>" + text + "</button>" : text);
  }
  html += "</tr></thead>\n<tbody>";
  for (const auto& row : table.rows) {
    html += row_html(table, row);
  }
  return html + "</tbody>" +
         (table.total.empty() ? "" : "<tfoot>" + row_html(table, table.total) + "</tfoot>") +
         "</table></div>";
}

std::string card(std::string_view title, const Table& table, Sorting sorting = Sorting::fixed) {
  return table.rows.empty() ? ""
                            : fmt::format("<section class=\"card\"><h2>{}</h2>{}</section>\n",
                                          title, table_html(table, sorting));
}

std::string opening(std::string_view eyebrow, std::string_view answer) {
  return fmt::format("<article><p class=\"eyebrow\">{}</p><h1>{}</h1>\n", html_escaped(eyebrow),
                     html_escaped(answer));
}

std::string plan_html(const SavedPlan& saved, const Report& report) {
  const Plan& plan = saved.plan;
  const Candidate* row = shown_row(plan);
  std::string html = opening("Training cost: " + saved.name, headline(plan));
  if (plan.recommendation) {
    html += R"(<div class="figures">)";
    for (const Figure& figure : key_figures(*plan.recommendation, report.runs_per_month)) {
      html += fmt::format(R"(<div class="figure"><span>{}</span><b>{}</b><span>{}</span></div>)",
                          html_escaped(figure.label), html_escaped(figure.value),
                          html_escaped(figure.detail));
    }
    html += "</div>\n";
  }
  html += R"(<section class="card"><dl>)";
  for (const Figure& fact : facts(saved)) {
    html += fmt::format("<dt>{}</dt><dd>{}</dd>\n", fact.label, html_escaped(fact.value));
  }
  html += R"(</dl></section><div class="charts">)";
  const Candidate* described = described_row(plan);
  html += described != nullptr ? card("The recipe", recipe_table(*described, plan)) : "";
  for (const Chart& chart : charts_of(plan)) {
    html +=
        fmt::format("<figure class=\"card\"><h2>{}</h2><figcaption>{}</figcaption>{}</figure>\n",
                    chart.title, html_escaped(chart.caption), chart.svg);
  }
  html += "</div>" + card("Candidates", candidate_table(plan), Sorting::sortable) +
          (plan.recommendation ? card("The bill", bill_table(*plan.recommendation)) : "") +
          card("Changes worth making", change_table(plan)) +
          R"(<section class="card evidence"><h2>What the numbers rest on</h2>)" +
          (row != nullptr ? table_html(evidence_table(*row), Sorting::fixed) : "") + "<ul>";
  for (const std::string& caution : cautions(plan)) {
    html += "<li>" + html_escaped(caution) + "</li>\n";
  }
  return html + "</ul></section></article>\n";
}

} // namespace

std::string html_report(const Report& report) {
  const bool team = report.plans.size() != 1;
  const std::string answer = team ? team_headline(report) : headline(report.plans.front().plan);
  std::string body = team ? opening("Training cost", answer) +
                                card("Jobs", team_table(report), Sorting::sortable) + "</article>\n"
                          : "";
  for (const SavedPlan& saved : report.plans) {
    body += plan_html(saved, report);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{}</title>
<style>{}</style></head>
<body><main>
{}</main>
<script>{}</script></body></html>
)",
                     html_escaped(answer), page_style, body, page_script);
}

} // namespace advisor
