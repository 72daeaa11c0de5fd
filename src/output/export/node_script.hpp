#pragma once

// All that one node runs: it gets the code and the data, trains, and keeps the results.

#include "launcher.hpp"
#include "results.hpp"

namespace advisor {

inline constexpr std::string_view code_wanted = "a bucket's folder with your code and its files, "
                                                "or none if the image's working folder has them";

// What a target gives its nodes.
struct NodeTerms {
  Rendezvous rendezvous;
  std::string first_lines;
  Place code; // copied into the working folder
  Place data; // a claim must have been mounted, and given as its folder
  std::string_view
      data_folder;            // shell text for where the data is staged; empty to read it in place
  std::string_view work_disk; // that the working folder moves to, if it is on another
  bool runs_setup = true;     // else the target has a place of its own for that
  bool has_own_folder = true; // else it is shared, and stays
  std::string_view trial;
  Keeping keeping;
};

// For a POSIX shell with GNU's tools. Throws an InputError that names what is missing.
std::string node_script(Deployment& job, const NodeTerms& terms);

// The user's, or the bucket that the plan probed. Throws an InputError if the plan's own command
// needs data that nothing would bring.
Place data_place(Deployment& job);

// Throws an InputError if the plan's own command would be left without it.
Place asked_place(const Deployment& job, const std::string& given, std::string_view flag,
                  std::string_view what);

// The variables that the user must pass on.
std::vector<std::string> secrets_of(const Deployment& job);

} // namespace advisor
