#include "advisor/workload/shipped.hpp"

#include "advisor/base/files.hpp"

namespace advisor {
namespace fs = std::filesystem;
namespace {

JsonView load_named(const fs::path& folder, std::string_view name, std::string_view what) {
  std::vector<std::string> names;
  for (const fs::path& file : json_files_in(folder)) {
    names.push_back(file.stem().string());
    if (fold(names.back()) == fold(name)) {
      return JsonView::load(file);
    }
  }
  throw_unknown(what, name, names, Finding{"see-models"});
}

template <class Read> auto load_all(const fs::path& folder, Read read) {
  std::vector<std::invoke_result_t<Read, JsonView>> all;
  for (const fs::path& file : json_files_in(folder)) {
    all.push_back(read(JsonView::load(file)));
  }
  return all;
}

} // namespace

ModelDescription shipped_model(const fs::path& profiles, std::string_view name) {
  return read_model(load_named(profiles / "models", name, "model"));
}

DatasetSummary shipped_dataset(const fs::path& profiles, std::string_view name) {
  return read_dataset_summary(load_named(profiles / "datasets", name, "dataset"));
}

std::vector<ModelDescription> shipped_models(const fs::path& profiles) {
  return load_all(profiles / "models", read_model);
}

std::vector<DatasetSummary> shipped_datasets(const fs::path& profiles) {
  return load_all(profiles / "datasets", read_dataset_summary);
}

std::vector<LoaderDescription> shipped_loaders(const fs::path& profiles) {
  return load_all(profiles / "loaders", read_loader);
}

} // namespace advisor
