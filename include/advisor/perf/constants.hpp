#pragma once

// What the groups of fitted constants share.

#include "advisor/workload/recipe.hpp"

#include <array>
#include <functional>
#include <string>

namespace advisor {

// By how a language model's code runs: as it is, with some Triton kernels, under torch.compile, or
// hand-fused throughout.
enum class Stack : std::uint8_t { eager, triton, compiled, tuned };
constexpr auto spellings(Stack /*tag*/) {
  return std::to_array<std::string_view>({"eager", "triton", "compiled", "tuned"});
}
template <class Value> using PerStack = std::array<Value, spellings(Stack{}).size()>;

constexpr std::size_t stack_of(const Recipe& recipe) {
  return static_cast<std::size_t>(recipe.software == Software::megatron ? Stack::tuned
                                  : recipe.compile                      ? Stack::compiled
                                  : recipe.software == Software::liger  ? Stack::triton
                                                                        : Stack::eager);
}

// Each fitted constant by name, so that the fit and the files share one list.
using ConstantVisitor = std::function<void(const std::string& name, double& value)>;

} // namespace advisor
