#pragma once

// What the files have said so far. The trainer's is read first, then Accelerate's, then
// DeepSpeed's.

#include "advisor/importer/trainers.hpp"
#include "section.hpp"

#include <deque>

namespace advisor::trainers {

// The precision follows from several keys, which may be in different files.
struct NumberChoices {
  std::optional<NumberFormat> products;
  bool is_default = false;    // so a launcher's word wins
  bool loads_16_bits = false; // the weights, as the trainer loads them
  bool loads_32_bits = false; // even frozen ones
  bool never_upcasts = false; // no fp32 copy of adapters, or of FSDP's shards
  bool fsdp_upcasts = true;   // as Accelerate's does
  bool fp8 = false;
  bool tf32 = false;
};

class Reading {
public:
  explicit Reading(TrainerOverrides given) : overrides(std::move(given)) {}

  Document& open(const std::filesystem::path& path);

  // A default, or a value that a later file may change.
  template <class Value> void set(std::string_view field, const Value& value) {
    defaults_[std::string(field)] = spelled(value);
  }
  void turn_on(std::string_view field, bool is_on);
  void leave_open(std::string_view field) { defaults_.erase(std::string(field)); }

  // A file's own word. It wins over `set`, and a later file that differs gets a warning.
  void state(const Section& file, std::string_view field, const std::string& value);
  template <class Value>
  void state(const Section& file, std::string_view field, const Value& value) {
    state(file, field, spelled(value));
  }
  void state_count(const Section& file, std::string_view keys, std::string_view field);
  void state_products(const Section& file, NumberFormat format);

  void offload(EnumSet<Offloaded> what);
  void warn(Finding finding) { job.findings.push_back(std::move(finding)); }

  [[nodiscard]] Recipe recipe() const; // so far, under the overrides
  TrainerJob finish();

  TrainerOverrides overrides;
  TrainerJob job;
  NumberChoices numbers;
  bool has_trainer = false;
  bool uses_deepspeed = false;
  std::optional<std::pair<Section, std::string>> deepspeed_key; // which names or holds its settings
  std::optional<int> gpus;
  std::optional<int> nodes;

private:
  template <class Value> static std::string spelled(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return std::string(name_of(value));
    } else if constexpr (std::is_same_v<Value, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_integral_v<Value>) {
      return std::to_string(value);
    } else {
      return value;
    }
  }

  [[nodiscard]] RecipeTexts texts(RecipeTexts winning) const;
  void settle_precision();
  void settle_batch();

  std::deque<Document> documents_; // Sections point into them
  RecipeTexts defaults_;
  RecipeTexts stated_;
  EnumSet<Offloaded> offloaded_;
};

} // namespace advisor::trainers
