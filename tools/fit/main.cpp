// advisor-fit: fits profiles/calibration to the table of observations, or only scores it.

#include "advisor/base/files.hpp"
#include "advisor/base/locations.hpp"
#include "parts.hpp"

#include <cstdio>
#include <exception>
#include <span>

namespace {

namespace fs = std::filesystem;
using namespace advisor;

fit::Inputs shipped_inputs() {
  return {.catalog = load_catalog(data_directory() / "catalogs"),
          .calibration = load_calibration(data_directory() / "profiles")};
}

constexpr std::array first_parts = {std::pair{"memory.json", &fit::fit_memory},
                                    std::pair{"sync.json", &fit::fit_sync},
                                    std::pair{"gpu.json", &fit::fit_gpu}};
constexpr const char* language_part = "language.json";

void refit(const fs::path& table, const fs::path& folds_folder, const fs::path& output,
           bool language_alone) {
  fit::Inputs inputs = shipped_inputs();
  const auto save = [&](const char* file, const Json& fitted, const fit::Folds& folds) {
    const Json heading =
        Json::object({{"schema_version", schema_version},
                      {"source", "fitted by tools/refit to the runs credited in profiles/NOTICE"}});
    write_file(output / file, Json(heading).merge(fitted).dump());
    write_file(folds_folder / file, Json(heading).merge(folds.to_json()).dump());
  };
  inputs.table = fit::read_table(table, inputs.catalog);
  for (const auto& [file, fit_part] :
       std::span(first_parts).first(language_alone ? 0 : first_parts.size())) {
    fit::Folds folds;
    const Json fitted = fit_part(inputs, folds);
    save(file, fitted, folds);
  }
  fit::Folds folds;
  const Json fitted = fit::fit_language(table, inputs, folds);
  save(language_part, fitted, folds);
}

void score(const fs::path& table, const fs::path& folds_folder) {
  fit::Inputs inputs = shipped_inputs();
  inputs.table = fit::read_table(table, inputs.catalog);
  for (const auto& [file, fit_part] : first_parts) {
    fit::Folds folds(folds_folder / file);
    fit_part(inputs, folds);
  }
}

} // namespace

int main(int argc, char** argv) try {
  const std::span args(argv, static_cast<std::size_t>(argc));
  const std::string_view mode = args.size() > 1 ? args[1] : "";
  if ((mode == "fit" || mode == "fit-language") && args.size() == 5) {
    refit(args[2], args[3], args[4], mode != "fit");
  } else if (mode == "score" && args.size() == 4) {
    score(args[2], args[3]);
  } else if (mode == "runs" && args.size() == 4) {
    fit::Folds folds(fs::path(args[3]) / language_part);
    fit::print_language_runs(args[2], shipped_inputs(), folds);
  } else {
    std::fputs("usage: advisor-fit fit|fit-language TABLE FOLDS OUTPUT, or advisor-fit score|runs "
               "TABLE FOLDS\n",
               stderr);
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
