#include "listing.hpp"

#include <algorithm>
#include <utility>

namespace advisor {

FileGroup merged(FileGroup a, FileGroup b) {
  FileGroup both;
  both.add(a);
  both.add(b);
  both.sample = interleaved(std::move(a.sample), a.files, std::move(b.sample), b.files);
  return both;
}

FileGroup named_with(const FileGroup& group, std::initializer_list<std::string_view> extensions) {
  FileGroup part;
  FileCount sampled;
  for (const SampleRef& file : group.sample) {
    const FileCount one{1, static_cast<double>(file.bytes)};
    sampled.add(one);
    if (std::ranges::count(extensions, extension_of(file.path)) > 0) {
      part.add(one);
      part.sample.push_back(file);
    }
  }
  if (!part.sample.empty()) {
    part.files *= group.files / sampled.files;
    part.bytes *= group.bytes / sampled.bytes;
  }
  return part;
}

void Tally::count(std::size_t group, std::string_view folder, std::uint64_t bytes) {
  const std::uint64_t hash = std::hash<std::string_view>()(folder) | 1U;
  const bool is_new = std::exchange(last_folder.at(group), hash) != hash;
  groups.at(group).add({1, static_cast<double>(bytes), is_new ? 1.0 : 0.0});
}

void Tally::add(const Tally& other, double weight) {
  for (std::size_t i = 0; i < group_count; ++i) {
    groups.at(i).add(other.groups.at(i), weight);
  }
}

double Tally::files() const {
  FileCount all;
  for (const FileCount& group : groups) {
    all.add(group);
  }
  return all.files;
}

void fill_groups(const Tally& tally, GroupSamples& samples, Listing& listing) {
  for (std::size_t i = 0; i < group_count; ++i) {
    listing.groups.at(i) = {tally.groups.at(i), samples.at(i).take_in_order()};
  }
}

} // namespace advisor
