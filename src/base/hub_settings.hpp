#pragma once

// The user's hub, as huggingface_hub would find it.

#include <string>

namespace advisor {

std::string hub_token();    // empty if there is none
std::string hub_endpoint(); // throws an InputError if it is no address

// Where a Location header leads from that address.
std::string redirect_target(const std::string& from, const std::string& location);

} // namespace advisor
