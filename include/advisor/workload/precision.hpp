#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace advisor {

enum class NumberFormat : std::uint8_t { fp32, tf32, fp16, bf16 };

constexpr double bytes_of(NumberFormat format) {
  return std::array{4, 4, 2, 2}.at(static_cast<std::size_t>(format));
}

enum class Precision : std::uint8_t { fp32, tf32, amp, bf16, bf16_true, fp8, fp8_true };

struct PrecisionRow {
  std::string_view name;
  NumberFormat products;   // in which matrices are multiplied
  NumberFormat weights;    // in which they, their gradients and the optimizer's state are kept
  bool fp8_layers = false; // the blocks' linear layers are multiplied in 8 bits instead
};

inline constexpr auto precisions = std::to_array<PrecisionRow>({
    {"fp32", NumberFormat::fp32, NumberFormat::fp32},
    {"tf32", NumberFormat::tf32, NumberFormat::fp32},
    {"amp", NumberFormat::fp16, NumberFormat::fp32},
    {"bf16", NumberFormat::bf16, NumberFormat::fp32},
    {"bf16-true", NumberFormat::bf16, NumberFormat::bf16},
    {"fp8", NumberFormat::bf16, NumberFormat::fp32, true},
    {"fp8-true", NumberFormat::bf16, NumberFormat::bf16, true},
});

constexpr auto spellings(Precision /*tag*/) {
  std::array<std::string_view, precisions.size()> names;
  std::ranges::transform(precisions, names.begin(), &PrecisionRow::name);
  return names;
}

constexpr const PrecisionRow& formats_of(Precision precision) {
  return precisions.at(static_cast<std::size_t>(precision));
}

constexpr bool is_16_bit(Precision precision) {
  return bytes_of(formats_of(precision).products) == 2;
}

} // namespace advisor
