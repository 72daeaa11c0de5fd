#pragma once

// Reads and changes the arguments of the command that trains, within a script.

#include "settings.hpp"
#include "starts.hpp"

#include <functional>

namespace advisor {

// Whose settings its arguments are.
Dialect dialect_of(const std::string& script, const JobSource& source);

// Of the last argument with that key, in any spelling. One that the shell works out is "$".
std::optional<std::string> value_in(const std::string& script, std::string_view key);

// Takes out the arguments that have the entries' keys. With `adds`, it puts the entries in.
std::string with_entries(const std::string& script, Dialect dialect, const Entries& entries,
                         bool adds);

std::string with_arguments(const std::string& script, std::string_view arguments);

// `rest_of` gives what stays of a word, or of a value after "=", that begins with the sought path.
// `key` is the flag before it, if there is one.
using PathMatch =
    std::function<std::optional<std::string>(const std::string& key, const std::string& path)>;
std::string with_path_replaced(const std::string& script, std::string_view with,
                               const PathMatch& rest_of);

} // namespace advisor
