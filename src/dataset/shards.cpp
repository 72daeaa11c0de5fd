#include "shards.hpp"

#include "advisor/base/threads.hpp"
#include "advisor/base/units.hpp"
#include "container.hpp"
#include "record_tally.hpp"

#include <fmt/core.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace advisor {
namespace {

constexpr std::size_t files_to_decide = 64;
constexpr std::size_t heads_at_once = 16;
constexpr std::size_t shards_at_once = 64;

struct Kind {
  const Container* container = nullptr;
  bool image = false;
};

Kind kind_of(const SampleRef& file) {
  Bytes head;
  try {
    ShardStream(file).append(512, head);
  } catch (const BadSample&) {
    return {};
  }
  for (const Container* container : containers) {
    if (container->matches(head)) {
      return {container};
    }
  }
  return {nullptr, looks_like_part(head)};
}

// A shard whose first bytes are damaged can be told only by its name.
const Container* container_named_by(const std::string& path) {
  const std::string name = lower(path.substr(path.rfind('/') + 1));
  const auto* found = std::ranges::find_if(
      containers, [&](const Container* container) { return container->is_named(name); });
  return found == containers.end() ? nullptr : *found;
}

const Container* container_of(const std::string& path, const Kind& kind) {
  return kind.container != nullptr || kind.image ? kind.container : container_named_by(path);
}

// An archive left beside its own images does not make a dataset of shards, nor do a few previews
// beside the shards make one of images.
bool is_mostly_shards(const Tree& tree) {
  constexpr double far_more = 3;
  const std::size_t count = std::min(tree.others.sample.size(), files_to_decide);
  const double stands_for =
      tree.others.files / static_cast<double>(std::max<std::size_t>(count, 1));
  FileCount shards;
  FileCount images = tree.images;
  images.add(tree.media);
  std::vector<Kind> kinds(count);
  on_threads(heads_at_once, count,
             [&](std::size_t i) { kinds[i] = kind_of(tree.others.sample[i]); });
  for (std::size_t i = 0; i < count; ++i) {
    const SampleRef& file = tree.others.sample[i];
    const Kind& kind = kinds[i];
    if (kind.image || container_of(file.path, kind) != nullptr) {
      FileCount& group = kind.image ? images : shards;
      group.files += stands_for;
      group.bytes += stands_for * static_cast<double>(file.bytes);
    }
  }
  return shards.files > 0 && (shards.files >= images.files ||
                              (shards.files > 1 && shards.bytes > far_more * images.bytes));
}

struct ShardTally {
  const Container* container = nullptr;
  std::string problem;
  bool finished = false;
  double bytes_read = 0;
  RecordTally records;
  double unpack_s = 0;
  DatasetSummary skips;
};

std::string record_name(const std::string& path, std::uint64_t offset) {
  return fmt::format("{}@{}", path, offset);
}

void read_records(const SampleRef& shard, const TimeUp& time_up, EvenSample& sample,
                  ShardTally& tally) {
  const double cpu_start = thread_cpu_seconds();
  const std::uint64_t shard_hash =
      hash_of(shard.bytes, shard.path.substr(shard.path.rfind('/') + 1));
  ShardStream stream(shard);
  tally.finished = true;
  tally.container->read(stream, [&](std::uint64_t offset, const std::vector<RecordPart>& parts) {
    count_record(record_name(shard.path, offset), hash_of(shard_hash, std::to_string(offset)),
                 parts, tally.records, sample, tally.skips);
    // The stream reads ahead, so a few records say little about the bytes that each takes.
    constexpr double enough_bytes = 4 * mib;
    tally.finished = stream.file_bytes_used() < enough_bytes || !time_up();
    return tally.finished;
  });
  tally.bytes_read = tally.finished ? static_cast<double>(shard.bytes) : stream.file_bytes_used();
  tally.unpack_s = stream.compressed() ? thread_cpu_seconds() - cpu_start : 0;
}

// In the sample's random order, so that the shards read before time runs out stand for the rest.
std::vector<ShardTally> read_in_order(const std::vector<SampleRef>& files, const ScanLimits& limits,
                                      EvenSample& sample) {
  std::vector<ShardTally> tallies;
  std::atomic<bool> read_one = false;
  while (tallies.size() < files.size() && !(read_one && limits.stop_checking())) {
    const std::size_t first = tallies.size();
    tallies.resize(std::min(first + shards_at_once, files.size()));
    tbb::parallel_for(first, tallies.size(), [&](std::size_t i) {
      ShardTally& tally = tallies[i];
      tally.container = container_of(files[i].path, kind_of(files[i]));
      try {
        if (tally.container != nullptr && !(read_one && limits.stop_counting())) {
          read_records(files[i], limits.stop_counting, sample, tally);
          read_one = true;
        }
      } catch (const BadSample& bad) {
        tally.problem = bad.what();
      }
    });
    limits.progress(
        in_words({"reading-shards", {{"done", tallies.size()}, {"all", files.size()}}}));
  }
  return tallies;
}

void warn_of_damage(Dataset& dataset, const std::string& path, const std::string& problem) {
  dataset.summary.exact = false;
  if (constexpr std::size_t most_warnings = 10; dataset.warnings.size() < most_warnings) {
    dataset.warnings.push_back({"damaged-shard", {{"path", path}, {"problem", problem}}, "data"});
  }
}

// A file that is empty, or starts like no shard, is a damaged one if it is numbered among them.
void find_lost_shards(const std::vector<SampleRef>& unrecognised, const Tree& tree,
                      Dataset& dataset) {
  std::set<std::string> patterns;
  for (const SampleRef& shard : dataset.shards) {
    patterns.insert(without_digits(shard.path));
  }
  for (const SampleRef& file : unrecognised) {
    if (patterns.contains(without_digits(file.path))) {
      leave_out_shard(dataset, file.path, in_words({"shard-starts-wrong"}));
    }
  }
  for (const SkippedFile& file : tree.skips.skipped) {
    if (patterns.contains(without_digits(file.path))) {
      warn_of_damage(dataset, file.path, file.reason);
    }
  }
}

void add_up(ShardTally& total, const ShardTally& shard) {
  total.finished = total.finished && shard.finished;
  total.bytes_read += shard.bytes_read;
  total.records.add(shard.records);
  total.unpack_s += shard.unpack_s;
}

} // namespace

void leave_out_shard(Dataset& dataset, const std::string& path, const std::string& problem) {
  add_skipped(dataset.summary, path, problem);
  std::erase_if(dataset.sample,
                [&](const SampleRef& record) { return record.path.starts_with(path + "@"); });
  warn_of_damage(dataset, path, problem);
}

std::optional<Dataset> read_shards(const Tree& tree, const ScanLimits& limits) {
  if (!is_mostly_shards(tree)) {
    return std::nullopt;
  }
  const std::vector<SampleRef>& files = tree.others.sample;
  EvenSample sample;
  const std::vector<ShardTally> tallies = read_in_order(files, limits, sample);
  Dataset dataset{.summary = tree.skips, .sample = sample.take_in_order()};
  DatasetSummary& summary = dataset.summary;
  ShardTally total{.finished =
                       tree.complete && static_cast<double>(tallies.size()) == tree.others.files};
  std::string damage;
  std::vector<SampleRef> unrecognised;
  double bytes_opened = 0;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const ShardTally& tally = tallies[i];
    bytes_opened += static_cast<double>(files[i].bytes);
    if (tally.container == nullptr) {
      unrecognised.push_back(files[i]); // as a rule, an index or a list of labels
      continue;
    }
    if (!tally.problem.empty()) {
      damage = fmt::format("{}: {}", files[i].path, tally.problem);
      leave_out_shard(dataset, files[i].path, tally.problem);
      continue;
    }
    if (!summary.format.empty() && summary.format != tally.container->name) {
      throw InputError(
          {"mixed-shards",
           {{"format", summary.format}, {"other", tally.container->name}, {"path", files[i].path}},
           "data"});
    }
    summary.format = tally.container->name;
    summary.splittable = tally.container->splittable;
    summary.bytes += static_cast<double>(files[i].bytes);
    dataset.shards.push_back(files[i]);
    add_up(total, tally);
    add_skipped(summary, tally.skips);
  }
  if (dataset.shards.empty()) {
    throw InputError({"no-whole-shard", {{"damage", damage}}});
  }
  find_lost_shards(unrecognised, tree, dataset);
  if (total.records.samples == 0) {
    return dataset;
  }

  const auto opened = static_cast<double>(tallies.size());
  summary.bytes = std::round(summary.bytes * tree.others.bytes / bytes_opened);
  summary.shards =
      std::llround(static_cast<double>(dataset.shards.size()) * tree.others.files / opened);
  summary.samples = std::llround(total.records.samples * summary.bytes / total.bytes_read);
  dataset.unpack_ms = 1e3 * total.unpack_s / total.records.samples;
  describe_records(total.records, limits, dataset);
  if (!total.finished) {
    summary.exact = false;
    dataset.warnings.push_back({"shards-partly-read",
                                {{"read", total.bytes_read},
                                 {"bytes", summary.bytes},
                                 {"samples", summary.samples},
                                 {"remote", files[0].bucket != nullptr}},
                                "samples"});
  }
  return dataset;
}

} // namespace advisor
