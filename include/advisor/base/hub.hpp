#pragma once

// Small files of a model on the Hugging Face hub. The environment is read as huggingface_hub reads
// it, and its cache is never written to.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace advisor {

// Whether it has the form ORG/NAME. A relative path may have it too.
bool is_hub_name(std::string_view name);

// The contents of `file` on the main branch, from the local cache or else from the hub. Empty if
// the repository lacks it. Throws an InputError if the repository is gated, absent or out of reach.
std::optional<std::string> hub_file(const std::string& repo, const std::string& file,
                                    std::size_t max_bytes);

} // namespace advisor
