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

// Without an `output`, it reads the folds and writes nothing.
void run(const fs::path& table, const fs::path& folds_folder, const fs::path& output) {
  fit::Inputs inputs{.catalog = load_catalog(data_directory() / "catalogs"),
                     .calibration = load_calibration(data_directory() / "profiles")};
  inputs.table = fit::read_table(table, inputs.catalog);
  for (const auto& [file, fit_part] :
       {std::pair{"memory.json", &fit::fit_memory}, std::pair{"sync.json", &fit::fit_sync},
        std::pair{"gpu.json", &fit::fit_gpu}}) {
    fit::Folds folds = output.empty() ? fit::Folds(folds_folder / file) : fit::Folds();
    const Json fitted = fit_part(inputs, folds);
    if (!output.empty()) {
      const Json heading = Json::object(
          {{"schema_version", schema_version},
           {"source", "fitted by tools/refit to the runs credited in profiles/NOTICE"}});
      write_file(output / file, Json(heading).merge(fitted).dump());
      write_file(folds_folder / file, Json(heading).merge(folds.to_json()).dump());
    }
  }
}

} // namespace

int main(int argc, char** argv) try {
  const std::span args(argv, static_cast<std::size_t>(argc));
  const std::string_view mode = args.size() > 1 ? args[1] : "";
  if ((mode != "fit" || args.size() != 5) && (mode != "score" || args.size() != 4)) {
    std::fputs("usage: advisor-fit fit TABLE FOLDS OUTPUT, or advisor-fit score TABLE FOLDS\n",
               stderr);
    return 2;
  }
  run(args[2], args[3], mode == "fit" ? args[4] : "");
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
