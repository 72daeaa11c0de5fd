#include "published.hpp"

namespace advisor::fit {
namespace {

std::string text(const CsvRow& row, std::string_view column) {
  return std::string(cell(row, column));
}

double number(const CsvRow& row, const std::string& column) { return std::stod(text(row, column)); }

Published run_in(const CsvRow& row, const ModelDescription& model, const Catalog& catalog) {
  Published run{.observation = {.machine = text(row, "gpu"),
                                .circumstances = Circumstances{.input_size = model.input_size,
                                                               .recipe = recipe_in(row)}},
                .source = text(row, "source"),
                .code_base = text(row, "code_base"),
                .family = text(row, "family"),
                .software_version = text(row, "software_version"),
                .model = &model,
                .gpu = find_gpu(catalog, text(row, "gpu")),
                .gpus = integer(row, "gpus"),
                .cloud = find_cloud(catalog, text(row, "cloud")),
                .instance = find_instance(catalog, text(row, "instance")),
                .fp32_products = text(row, "fp32_products") == "true",
                .scored = text(row, "scored") != "false",
                .scales = text(row, "scales") != "false"};
  if (text(row, "kind") == "rate") {
    run.observation.seen = GpuRate{number(row, "samples_per_s") / run.gpus};
    run.nodes = integer(row, "nodes");
  } else {
    run.observation.seen = PeakMemory{number(row, "peak_gib"), text(row, "tensors_only") == "true"};
  }
  return run;
}

// Across nodes we need to know the link.
void add_transfer(const CsvRow& row, const Catalog& catalog, std::vector<Transfer>& transfers) {
  const Instance* known = find_instance(catalog, text(row, "instance"));
  const int nodes = integer(row, "nodes");
  if (nodes == 1 || known != nullptr) {
    transfers.push_back(
        {known != nullptr ? *known : Instance{.gpus = number(row, "gpus"), .nvlink = true},
         find_gpu(catalog, text(row, "gpu")), nodes, number(row, "bytes"), number(row, "seconds")});
  }
}

} // namespace

int integer(const CsvRow& row, const std::string& column) { return std::stoi(text(row, column)); }

Recipe recipe_in(const CsvRow& row) {
  Recipe recipe;
  for (const RecipeField& field : recipe_fields()) {
    if (const std::string value = text(row, std::string(field.key)); !value.empty()) {
      field.set(recipe, value, field.key);
    }
  }
  return recipe;
}

const Recipe& recipe_of(const Published& run) {
  return run.observation.circumstances.value().recipe; // NOLINT(bugprone-unchecked-optional-access)
}

ModelDescription as_other_model(ModelDescription model) {
  for (Operator& op : model.operators) {
    op.causal = false;
  }
  return model;
}

Table read_table(const std::filesystem::path& folder, const Catalog& catalog) {
  Table table;
  for (const CsvRow& row : read_csv(folder / "observations.csv", {"kind"}).rows) {
    const std::string kind = text(row, "kind");
    if (kind == "run" || kind == "job" || kind == "language" ||
        find_gpu(catalog, text(row, "gpu")) == nullptr) {
      continue; // the first two go through the real program, and the third has its own reader
    }
    if (kind == "exchange") {
      add_transfer(row, catalog, table.transfers);
      continue;
    }
    const std::string name = text(row, "model") + "@" + text(row, "input_size");
    const auto [model, is_new] = table.models.try_emplace(name);
    if (is_new) {
      model->second = read_model(JsonView::load(folder / "models" / (name + ".json")));
    }
    table.runs.push_back(run_in(row, model->second, catalog));
  }
  return table;
}

bool is_data_centre(const Gpu& gpu) { return gpu.id.find("rtx") == std::string::npos; }

} // namespace advisor::fit
