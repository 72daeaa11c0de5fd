#pragma once

#include "advisor/importer/importer.hpp"
#include "scratch.hpp"

#include <fmt/core.h>

// Through the real importer. `keys` are members of its config.json, and come after the others.
inline advisor::ModelDescription language_model(const std::string& type, int width, int layers,
                                                int tokens, const std::string& keys = "") {
  const Scratch folder;
  folder.write(
      "config.json",
      fmt::format(
          R"({{"model_type": "{}", "hidden_size": {}, "intermediate_size": {}, "num_hidden_layers": {}, )"
          R"("num_attention_heads": 16, "num_key_value_heads": 4, "vocab_size": 32000{}}})",
          type, width, 4 * width, layers, keys));
  return advisor::import_model(folder.root().string(), {.input_size = tokens});
}
