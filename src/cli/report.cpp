#include "advisor/output/report.hpp"

#include "console.hpp"

#include <algorithm>

namespace advisor::cli {
namespace {

struct ReportArgs {
  Texts plans;
  Text runs_per_month;
  OutputFlags output;
};

struct Format {
  std::string_view name;
  std::string_view ending;
  std::string (*write)(const Report&);
};

constexpr auto formats = std::to_array<Format>({{"markdown", "md", markdown_report},
                                                {"html", "html", html_report},
                                                {"csv", "csv", csv_report}});

const Format& format_of(const OutputFlags& flags) {
  const auto* const found = std::ranges::find_if(formats, [&](const Format& format) {
    return flags.format
               ? lower(*flags.format) == format.name || lower(*flags.format) == format.ending
               : lower(flags.path.value_or("")).ends_with("." + std::string(format.ending));
  });
  if (found == formats.end() && flags.format) {
    throw_unknown("--format", *flags.format, {"html", "markdown", "csv"});
  }
  return found == formats.end() ? formats.front() : *found;
}

// Plans are often all called plan.json, each in its job's folder. The folders that they share are
// left out, as the report is for others to read.
std::vector<std::string> distinct_names(const Texts& files) {
  namespace fs = std::filesystem;
  std::vector<fs::path> paths;
  for (const std::string& file : files) {
    paths.push_back(fs::absolute(file).lexically_normal().replace_extension());
  }
  std::vector<std::string> names;
  for (const fs::path& path : paths) {
    fs::path folder = path.parent_path();
    const auto is_confusable = [&](const fs::path& other) {
      return other != path &&
             other.string().ends_with("/" + path.lexically_relative(folder).string());
    };
    while (folder.has_relative_path() && std::ranges::any_of(paths, is_confusable)) {
      folder = folder.parent_path();
    }
    names.push_back(path.lexically_relative(folder).string());
  }
  return names;
}

Exit run_report(const ReportArgs& flags) {
  if (flags.plans.empty()) {
    throw InputError("name a plan to report on. Make one with `advisor recommend -o plan.json`.");
  }
  const Format& format = format_of(flags.output);
  Report report;
  if (flags.runs_per_month) {
    report.runs_per_month = parse_amount(*flags.runs_per_month, "--runs-per-month");
  }
  for (const std::string& path : flags.plans) {
    report.plans.push_back(load_plan(path));
  }
  const std::vector<std::string> names = distinct_names(flags.plans);
  for (std::size_t i = 0; i < names.size(); ++i) {
    report.plans[i].name = names[i];
  }
  print_result(flags.output.path, format.write(report));
  return Exit::done;
}

} // namespace

Command report_command() {
  const auto flags = std::make_shared<ReportArgs>();
  return {"report",
          "A cost report on one saved plan, or on several",
          {"report plan.json -o report.html", "report jobs/*.json --runs-per-month 4 --format csv"},
          {{"Report",
            {{"plans", "PLAN...", "From `recommend -o plan.json`", &flags->plans},
             {"--runs-per-month", "N", "Of each job, for a monthly figure", &flags->runs_per_month},
             {"--format", "html|markdown|csv", "Default: by the file's ending, else markdown",
              &flags->output.format},
             {"-o,--output", "FILE", "Write the result there, whole or not at all",
              &flags->output.path}}}},
          [flags] { return run_report(*flags); }};
}

} // namespace advisor::cli
