#pragma once

// What the HTML and the Markdown report both say, as plain text.

#include "advisor/output/report.hpp"

namespace advisor {

struct Cell {
  std::string text;
  std::optional<double> number; // what it sorts by
};

struct Table {
  std::vector<std::string> headings;
  std::vector<std::vector<Cell>> rows;
  std::vector<Cell> total; // empty for none
};

// Whether a column holds numbers, and so is set to the right.
bool is_numeric(const Table& table, std::size_t column);

struct Figure {
  std::string label;
  std::string value;
  std::string detail;
};

// The recommendation, else the nearest miss, else null.
const Candidate* shown_row(const Plan& plan);

// Whose recipe, memory and time are shown: that row, or else the cluster's.
const Candidate* described_row(const Plan& plan);

std::string headline(const Plan& plan);
std::vector<Figure> key_figures(const Candidate& row, std::optional<double> runs_per_month);
std::vector<Figure> facts(const SavedPlan& saved);
std::vector<std::string> cautions(const Plan& plan);

Table bill_table(const Candidate& row);
Table recipe_table(const Candidate& row, const Plan& plan);
Table memory_table(const Candidate& row); // no rows where the plan does not have it by kind
Table phase_table(const Candidate& row);  // no rows for a job with no length
Table candidate_table(const Plan& plan);
Table change_table(const Plan& plan);
Table evidence_table(const Candidate& row);

// The total leaves out jobs without a bill, and says so.
Table team_table(const Report& report);
std::string team_headline(const Report& report);

} // namespace advisor
