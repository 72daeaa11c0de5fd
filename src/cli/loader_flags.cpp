#include "loader_flags.hpp"

#include "advisor/base/locations.hpp"
#include "advisor/workload/shipped.hpp"
#include "advisor/workload/unit.hpp"

#include <fmt/core.h>

namespace advisor::cli {
namespace {

constexpr std::size_t max_unit_length = 24;

UserLoader python_loader(const std::string& text, const Text& python) {
  const auto colon = text.rfind(':');
  if (colon == std::string::npos || colon + 1 == text.size()) {
    throw InputError(fmt::format("--loader: '{}' names no function. Write it like FILE.py:FUNC, "
                                 "where FUNC(workers, batch_size) "
                                 "returns an iterable of batches.",
                                 text),
                     "loader");
  }
  UserLoader loader{.python = python.value_or("python3"),
                    .file = text.substr(0, colon),
                    .function = text.substr(colon + 1)};
  if (std::error_code ignored; !std::filesystem::is_regular_file(loader.file, ignored)) {
    throw InputError(fmt::format("--loader: there is no file '{}'. Check the path.", loader.file),
                     "loader");
  }
  return loader;
}

} // namespace

std::vector<Flag> describe(LoaderFlags& flags) {
  return {{"--loader", "L", "A shipped one, synthetic, or FILE.py:FUNC; default: by the data",
           &flags.loader},
          {"--loader-cmd", "CMD", "Any program that prints 'batch N'; {workers} is filled in",
           &flags.command},
          {"--python", "PATH", "For FILE.py:FUNC, timm:NAME, tokenizers, tables; default: python3",
           &flags.python},
          {"--unit", "NAME", "What your loader counts, such as tokens", &flags.unit}};
}

std::optional<UserLoader> apply_loader_flags(const LoaderFlags& flags, Profile& profile) {
  if (flags.loader && flags.command) {
    throw InputError("--loader and --loader-cmd both name the loader. Give one of them.", "loader");
  }
  std::optional<UserLoader> own;
  if (flags.command) {
    if (trim(*flags.command).empty()) {
      throw InputError(
          "--loader-cmd is empty. Give a command that prints 'batch N' after each batch.",
          "loader-cmd");
    }
    own = {.command = *flags.command};
    profile.loader = "command"; // its text may hold a secret
  } else if (flags.loader &&
             (flags.loader->find(':') != std::string::npos || flags.loader->ends_with(".py"))) {
    own = python_loader(*flags.loader, flags.python);
    profile.loader = *flags.loader;
  } else if (flags.loader) {
    const std::string name = lower(trim(*flags.loader));
    profile.loader = name == synthetic_loader
                         ? name
                         : find_loader(shipped_loaders(data_directory() / "profiles"), name).name;
  }
  if (flags.loader || flags.command) {
    profile.loader_probe.reset();
    forget_cpu_runs(profile.corrections);
  }
  if (flags.unit) {
    const std::string unit = canonical_unit(*flags.unit);
    if (unit.empty() || unit.size() > max_unit_length) {
      throw InputError(fmt::format("--unit takes a name of 1 to {} characters, such as tokens.",
                                   max_unit_length),
                       "unit");
    }
    if (profile.loader_probe && unit != unit_of(profile)) {
      throw InputError(
          fmt::format("--unit: the profile's loader was timed in {}. Leave --unit out, "
                      "or give the loader again.",
                      unit_of(profile)),
          "unit");
    }
    profile.unit = unit == "samples" && !own ? "" : unit;
  }
  if (own) {
    own->counts_units = !profile.unit.empty();
  }
  return own;
}

} // namespace advisor::cli
