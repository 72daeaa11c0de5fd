#pragma once

// Small wrappers of system calls. Paths here are absolute, with no dots and no slash at the end.

#include "advisor/base/files.hpp"

#include <sys/stat.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace advisor::sandboxing {

// While the sandbox is set up: throws a Failure that names the step, if the result is negative.
void must(long result, std::string_view call, std::string_view path = {});

// While a command's call is served: these throw a std::system_error, whose number the command gets.
[[noreturn]] void refuse(int error);
long checked(long result);

bool is_within(std::string_view path, std::string_view folder); // or is the folder itself
std::string joined(std::string_view folder, std::string_view name);
std::string parent_of(std::string_view path);
std::string real_path(const std::string& path); // empty if there is none such

// From just below `top`, down to `path` itself.
std::vector<std::string> steps_down(std::string_view top, std::string_view path);

std::optional<struct stat> status_of(const std::string& path); // of a link itself
std::string link_target(const std::string& path);              // empty if it is no link
std::vector<std::string> names_in(const std::string& folder);

// By its permissions alone, since we make mounts read-only.
bool may_write(const std::string& path);

// For files of /proc, which take one write.
bool write_text(const std::string& path, std::string_view text);

enum class Contents : bool { dropped, kept };

// Makes a file, a link or a FIFO like another, with its mode and its times. Throws as `checked`.
void copy_entry(const std::string& from, const std::string& to, Contents contents = Contents::kept);

// Whatever its modes are, and through no link. False if something is left.
bool remove_tree(const std::string& path);

std::array<Descriptor, 2> socket_pair();
void send_descriptor(const Descriptor& channel, const Descriptor& sent, int flags = 0);
Descriptor receive_descriptor(const Descriptor& channel); // not open if the sender ended first

void close_all_but(const std::vector<int>& kept);

// Runs it in a copy of this process. Empty if it returned in time, and otherwise why not.
std::optional<std::string> failure_of(const std::function<void()>& trial, int limit_s);

} // namespace advisor::sandboxing
