#pragma once

// How a model is trained: the choices that change its speed and memory on a GPU.

#include "advisor/base/json.hpp"

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace advisor {

enum class Precision : std::uint8_t { fp32, tf32, amp, bf16 };
constexpr auto spellings(Precision /*tag*/) {
  return std::to_array<std::string_view>({"fp32", "tf32", "amp", "bf16"});
}
constexpr bool is_mixed(Precision precision) {
  return precision == Precision::amp || precision == Precision::bf16;
}

enum class Layout : std::uint8_t { nchw, nhwc };
constexpr auto spellings(Layout /*tag*/) {
  return std::to_array<std::string_view>({"nchw", "nhwc"});
}

enum class Optimizer : std::uint8_t { sgd, adam, adamw, lamb, rmsprop, lion, adam8bit, adafactor };
constexpr auto spellings(Optimizer /*tag*/) {
  return std::to_array<std::string_view>(
      {"sgd", "adam", "adamw", "lamb", "rmsprop", "lion", "adam8bit", "adafactor"});
}

// What it keeps for each trained parameter. SGD and RMSprop are taken to use momentum.
constexpr double state_bytes(Optimizer optimizer) {
  return std::array{4, 8, 8, 8, 8, 4, 2, 0}.at(static_cast<std::size_t>(optimizer));
}

enum class Sharding : std::uint8_t { ddp, fsdp };
constexpr auto spellings(Sharding /*tag*/) {
  return std::to_array<std::string_view>({"ddp", "fsdp"});
}

// Fused attention never stores the matrix of scores.
enum class Attention : std::uint8_t { fused, plain };
constexpr auto spellings(Attention /*tag*/) {
  return std::to_array<std::string_view>({"fused", "plain"});
}

// A framework's generation, with the cuDNN and cuBLAS of its day.
enum class Software : std::uint8_t { pytorch_2, pytorch_1, tensorflow_1 };
constexpr auto spellings(Software /*tag*/) {
  return std::to_array<std::string_view>({"pytorch-2", "pytorch-1", "tensorflow-1"});
}

struct Training {
  std::optional<Optimizer> optimizer; // unset takes the model's customary one
  bool checkpointing = false;         // of activations, block by block
  Sharding sharding = Sharding::ddp;
  int lora_rank = 0;         // adapters on every linear layer of the blocks; zero trains it all
  bool half_weights = false; // the model itself is in 16 bits, with no autocast
  Attention attention = Attention::fused;
  Software software = Software::pytorch_2;

  bool operator==(const Training&) const = default;
};

// FSDP gathers its weights in 16 bits, and LoRA has no use for an fp32 copy of frozen ones.
constexpr bool runs_in_half(const Training& training, Precision precision) {
  return is_mixed(precision) &&
         (training.half_weights || training.lora_rank > 0 || training.sharding == Sharding::fsdp);
}

// What a GPU measurement was made with.
struct StepSettings {
  int batch = 1;
  Precision precision = Precision::amp;
  Layout layout = Layout::nchw;

  bool operator==(const StepSettings&) const = default;
};

inline constexpr int max_lora_rank = 4096;
inline constexpr int max_batch = 1 << 24;

StepSettings read_step_settings(const JsonView& json);
Json to_json(const StepSettings& settings);

Training read_training(const JsonView& json);
Json to_json(const Training& training);

} // namespace advisor
