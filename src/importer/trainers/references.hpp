#pragma once

// The other files that a trainer's file names: its model, its data and more settings.

#include "reading.hpp"

namespace advisor::trainers {

// Beside the file, then in the working folder, then in the few folders above the file, since
// trainers run their examples from the root of a checkout.
std::optional<std::filesystem::path> locate(const Section& file, const std::string& name);

// The settings that a key holds, or those of the file that it names.
Section settings_at(const Section& file, std::string_view key, Reading& reading);

void read_model_name(const Section& file, std::string_view keys, Reading& reading);

// As the datasets library takes them: `source` is a hub name, a format such as "json", or a path,
// and `data_files` are paths or patterns.
TrainerDataset dataset_at(const Section& file, const std::string& source,
                          const std::vector<std::string>& data_files = {});
TrainerDataset hub_dataset(const std::string& name);

// An entry with that library's `data_files` and `split`.
TrainerDataset read_dataset(const Section& entry, const std::string& source);

// Takes the part that a split such as train[:10%] names.
void read_slice(const Section& file, std::string_view keys, TrainerDataset& dataset);
void limit_rows(TrainerDataset& dataset, std::optional<int> most);

} // namespace advisor::trainers
