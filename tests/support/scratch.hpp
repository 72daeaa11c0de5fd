#pragma once

#include "advisor/base/files.hpp"
#include "advisor/dataset/image.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

// A folder that lasts as long as the test.
class Scratch {
public:
  Scratch() {
    std::string pattern = std::filesystem::temp_directory_path() / "advisor-test-XXXXXX";
    root_ = ::mkdtemp(pattern.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  std::filesystem::path write(const std::string& name, const std::string& content) const {
    auto path = root_ / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

private:
  std::filesystem::path root_;
};

inline advisor::Image flat_image(int width, int height, std::uint8_t shade = 90) {
  return {{width, height}, advisor::Bytes(std::size_t{3} * width * height, shade)};
}

inline std::string jpeg_file(int width, int height) {
  const advisor::Bytes bytes = advisor::encode_jpeg(flat_image(width, height), 90);
  return {bytes.begin(), bytes.end()};
}
