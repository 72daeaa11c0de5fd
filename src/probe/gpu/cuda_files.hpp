#pragma once

// Where our CUDA libraries and NVIDIA's are. Ours are absent from a build without the toolkit.

#include <filesystem>
#include <optional>
#include <string>

namespace advisor {

std::optional<std::filesystem::path> cuda_module(); // $ADVISOR_CUDA_MODULE, if that is set
std::optional<std::filesystem::path> injection_library();

// Folders to try where the system's loader finds nothing, joined by colons: those in
// $ADVISOR_CUDA_LIBRARY_PATH, those of the interpreter's NVIDIA wheels, and the toolkit's.
std::string cuda_library_path(const std::string& python);

bool has_gpu_driver();

} // namespace advisor
