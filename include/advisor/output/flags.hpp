#pragma once

// How settings are spelt on the command line. A setting is "key=value", or a switch's key alone.

#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace advisor {

// A switch that stands for one value of another flag.
struct Alias {
  std::string_view key;
  std::string_view of;
  std::string_view value;
  std::string_view help;
};
inline constexpr std::array aliases = {
    Alias{"activation-checkpointing", "recompute", "full", "The same as --recompute full"},
    Alias{"no-activation-checkpointing", "recompute", "none", "The same as --recompute none"}};

std::string flag_of(std::string_view key); // half_weights is --half-weights

// The arguments that make them, unquoted.
std::vector<std::string> flags_for(const std::vector<std::string>& settings);

// For a shell, on indented lines. `changes` replace the settings that have the same key.
std::string command_text(std::string_view command, std::vector<std::string> settings,
                         const std::vector<std::string>& changes, std::size_t indent);

// The same with the training command written out, so that it runs as it is. Empty where a command
// may hold a secret, or needs a shell of its own.
std::string runnable_text(std::string_view command, std::vector<std::string> settings,
                          const std::vector<std::string>& changes, std::size_t indent);

std::vector<std::string> without_keys(std::vector<std::string> settings,
                                      const std::vector<std::string>& keys);

} // namespace advisor
