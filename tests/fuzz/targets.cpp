// One libFuzzer program for every parser that we wrote. $ADVISOR_FUZZ_TARGET chooses which.
// A parser may throw one of our own errors; anything else is a fault.

#include "advisor/base/date.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/base/shell_words.hpp"
#include "advisor/catalog/own_machines.hpp"
#include "advisor/catalog/price_list.hpp"
#include "advisor/catalog/quota_file.hpp"
#include "advisor/catalog/slurm.hpp"
#include "advisor/dataset/bucket.hpp"
#include "advisor/importer/importer.hpp"
#include "advisor/importer/trainers.hpp"
#include "advisor/output/report.hpp"
#include "advisor/output/terminal.hpp"
#include "advisor/probe/live.hpp"
#include "advisor/probe/trace.hpp"
#include "base/sandbox/mounts.hpp"
#include "base/sandbox/requests.hpp"
#include "catalog/feeds/feed.hpp"
#include "dataset/container.hpp"
#include "dataset/key_filter.hpp"
#include "dataset/manifest_rows.hpp"
#include "dataset/naming.hpp"
#include "dataset/text/text_scan.hpp"
#include "importer/routes.hpp"
#include "output/export/starts.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>

namespace advisor {
namespace {

template <class Parse> void attempt(Parse parse) {
  try {
    parse();
  } catch (const Error&) {
    return;
  }
}

void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

std::string as_file(std::string_view text) {
  static const Descriptor file(::memfd_create("input", 0));
  require(::ftruncate(file.get(), 0) == 0 &&
          ::pwrite(file.get(), text.data(), text.size(), 0) == std::ssize(text));
  return "/proc/self/fd/" + std::to_string(file.get());
}

// A few machines of each cloud, since each input gets a copy.
const Catalog& small_catalog() {
  static const Catalog catalog = [] {
    Catalog all = load_catalog(data_directory() / "catalogs");
    for (Cloud& cloud : all.clouds) {
      std::erase_if(cloud.instances, [](const Instance& machine) {
        return machine.name != "g5.xlarge" && machine.name != "n1-standard-8+1xT4" &&
               machine.name != "gpu_1x_a10" && machine.name != "Standard_NC4as_T4_v3" &&
               machine.name != "VM.GPU.A10.1" && machine.name != "1x-H100_SXM";
      });
      cloud.shape_rules.resize(std::min<std::size_t>(cloud.shape_rules.size(), 1));
      std::erase_if(cloud.storage,
                    [](const StorageTier& tier) { return tier.kind == StorageKind::file; });
    }
    return all;
  }();
  return catalog;
}

void require_nothing_free(const Catalog& catalog) {
  for (const Cloud& cloud : catalog.clouds) {
    for (const Instance& machine : cloud.instances) {
      for (const Offer& offer : machine.offers) {
        for (const double usd_h :
             {offer.on_demand_usd_h.value_or(1), offer.spot_usd_h.value_or(1)}) {
          require(usd_h > 0 && usd_h <= most_usd_h);
        }
      }
    }
  }
}

void records(std::string_view text) {
  const SampleRef shard{"shard", text.size(), Bytes(text.begin(), text.end())};
  for (const Container* container : containers) {
    container->matches(shard.held);
    attempt([&] {
      ShardStream stream(shard);
      container->read(stream, [](std::uint64_t /*offset*/, const std::vector<RecordPart>& parts) {
        for (const RecordPart& part : parts) {
          attempt([&] { read_image_size(part.bytes); });
        }
        return true;
      });
    });
  }
  attempt([&] { read_image_size(shard.held); });
}

void manifests(std::string_view text) {
  const Roots roots({std::string(text.substr(0, text.size() / 2))});
  require(text.ends_with(roots.below(text)) && group_of({}, text) < group_count);
  require(pairing_name(text).size() <= text.size());
  const SampleRef file{"list", text.size(), Bytes(text.begin(), text.end())};
  if (const auto listed = read_manifest_rows(file, [] { return false; })) {
    require(!listed->sample.empty() && listed->rows >= static_cast<double>(listed->sample.size()));
  }
}

// Wherever a file of lines is cut in two, each row must be met once.
void rows(std::string_view text) {
  const TextFile file = open_text_file({"rows", text.size(), Bytes(text.begin(), text.end())});
  double met = 0;
  const auto meet = [&](const RawRow& row) {
    require(!row.text.empty() && text.substr(row.offset, row.text.size()) == row.text);
    ++met;
  };
  if (file.compressed) {
    scan_text({file}, 1, {});
    return;
  }
  read_rows_between(file, 0, text.size() / 2, meet);
  read_rows_between(file, text.size() / 2, text.size(), meet);
  require(scan_text({file}, 1, {}).rows == met || file.framing != Framing::lines);
}

void csv(std::string_view text) {
  const CsvTable table = read_csv(as_file(text), {"cloud", "instance"});
  Catalog catalog = small_catalog();
  attempt([&] { apply_price_list(catalog, table, "input"); });
  attempt([&] { add_machine_list(catalog, table, "input"); });
  require_nothing_free(catalog);
}

// The first byte chooses the feed and its cloud, and a zero byte parts the replies.
void feed(std::string_view text) {
  static const std::vector<feeds::Feed> all = feeds::all_feeds();
  const auto choice = static_cast<unsigned char>(text.empty() ? 0 : text.front());
  const feeds::Feed& chosen = all.at(choice % all.size());
  const Cloud& cloud =
      small_catalog().clouds.at(choice / all.size() % small_catalog().clouds.size());
  std::string_view rest = text.substr(text.empty() ? 0 : 1);
  const auto get = [&](const std::string& /*url*/) {
    const std::string_view reply = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(rest.size(), reply.size() + 1));
    return std::string(reply);
  };
  if (!chosen.serves(cloud)) {
    return;
  }
  Download download{chosen.name, cloud.name};
  read_feed(chosen,
            {cloud, cloud.default_region, "http://feed", "2030-01-01", get, get, small_catalog()},
            download);
  Catalog updated = small_catalog();
  const PriceUpdate update = merge_downloads(updated, {}, {download}, {}, true);
  try {
    apply_sheets(updated, read_sheets(JsonView::parse(to_json(update.sheets).dump(), "kept")));
  } catch (const Error&) {
    require(false); // whatever is kept must open again
  }
  require_nothing_free(updated);
}

void quotas(std::string_view text) {
  std::vector<QuotaLimit> all;
  add_quotas(all, parse_quotas(text, "input"), small_catalog(), "input", {});
  for (const QuotaLimit& limit : all) {
    require(find_cloud(small_catalog(), limit.cloud) != nullptr && !std::isnan(limit.limit));
  }
}

void slurm(std::string_view text) {
  SlurmSite site;
  add_slurm_listing(site, text, "input");
  for (const Instance& machine : cluster_of(site, {}, small_catalog()).cloud.instances) {
    require(machine.gpus >= 1 && machine.vcpus >= machine.gpus && machine.ram_gib >= 1 &&
            machine.max_nodes >= 1 && machine.offers.front().on_demand_usd_h > 0);
  }
}

void quantities(std::string_view text) {
  const auto bytes = [](std::string_view size, std::string_view flag) {
    return parse_bytes(size, flag, 1);
  };
  const auto rate = [](std::string_view typed, std::string_view flag) {
    return parse_rate(typed, flag).per_s;
  };
  for (const auto parse : {parse_seconds, parse_amount, parse_usd, +rate, parse_ms, parse_mib_s,
                           parse_gbps, parse_share, +bytes}) {
    attempt([&] {
      const double value = parse(text, "--flag");
      require(value > 0 && std::isfinite(value));
    });
  }
  attempt([&] { require(parse_count(text, "--flag", 1, 1'000'000) <= 1'000'000); });
  attempt([&] { require(days_between(parse_date(text), text) == 0); });
}

void bucket(std::string_view text) {
  ini_section(text, "default");
  attempt([&] { parse_bucket_page(text); });
  if (text.find("..") == std::string_view::npos &&
      text.size() < 60) { // a range may run to a million
    KeyFilter filter;
    filter.add_pattern(std::string(text));
    filter.takes(std::string(text));
  }
}

void saved(std::string_view text) {
  const JsonView json = JsonView::parse_versioned(text, "input");
  attempt([&] { profile_text(read_profile(json)); });
  attempt([&] { read_cloud(json); });
  attempt([&] { read_sheets(json); });
  const Report report{{read_plan(json, "plan")}};
  html_report(report);
  markdown_report(report);
  csv_report(report);
}

void graphs(std::string_view text) { import_onnx(as_file(text), {data_directory() / "profiles"}); }

void configs(std::string_view text) {
  import_config(JsonView::parse_python(text, "config.json"), {data_directory() / "profiles"});
}

void trainer_files(std::string_view text) {
  const TrainerJob job = import_trainer_files({as_file(text)});
  Profile profile;
  for (const auto& [key, value] : job.recipe) {
    recipe_field(key).set(profile.recipe, value, key);
  }
  settle_trainer_length(job, RowsFrom::elsewhere, [](const auto& /*files*/) { return 1; }, profile);
  read_profile(JsonView::parse(to_json(profile).dump(), "saved"));
}

void commands(std::string_view text) {
  const char* passed = text.data();
  for (const ShellWords& words : commands_in(text)) {
    for (const std::string_view word : words) {
      require(!word.empty() && word.data() >= passed);
      passed = word.data() + word.size();
    }
  }
  require(passed <= text.data() + text.size());
  require(literal_of(shell_word(text)) == text);
  variables_read_by(without_secrets(text));
  for (const Start& start : trainers_in(text)) {
    std::vector<ScriptEdit> edits = {{end_of_arguments(start), ""}};
    for (const Argument& argument : arguments_of(start, text.size() % 2 == 0)) {
      edits.push_back({argument.whole, std::string(argument.whole)});
    }
    require(edited(text, edits) == text);
  }
}

void gpu_logs(std::string_view text) {
  const JobActivity job = parse_gpu_log(text, {}, "log");
  require(!job.gpus.empty());
  for (const GpuActivity& gpu : job.gpus) {
    require(gpu.readings > 0 && gpu.utilization >= 0 && gpu.utilization <= 1);
  }
}

// Nothing may be smuggled into what the gateway passes on, and only reads may pass to the hub.
void sandbox(std::string_view text) {
  using namespace sandboxing;
  for (const Mount& mount : parse_mounts(text)) {
    require(mount.point.starts_with('/'));
  }
  if (const auto request = parse_request(text)) {
    require(request->target.find_first_of(" \r\n") == std::string::npos);
    for (const auto& [name, value] : request->headers) {
      require((name + value).find_first_of("\r\n") == std::string::npos);
    }
    require(kind_of(*request) == HubAsk::writing || request->method == "GET" ||
            request->method == "HEAD" || request->method == "POST");
    require(parse_range(request->header("range")).value_or(ByteRange{0, 1}).size > 0);
    require(!request->host || is_allowed(*request->host, {host_text(*request->host)}));
  }
}

void traces(std::string_view text) {
  read_profiler_trace(as_file(text), [](std::string_view) {});
}

} // namespace
} // namespace advisor

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name for it
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace advisor;
  static const auto target =
      std::map<std::string, void (*)(std::string_view)>{
          {"records", records},   {"rows", rows},       {"manifests", manifests},
          {"csv", csv},           {"feeds", feed},      {"quantities", quantities},
          {"bucket", bucket},     {"traces", traces},   {"gpu_logs", gpu_logs},
          {"saved", saved},       {"graphs", graphs},   {"configs", configs},
          {"commands", commands}, {"sandbox", sandbox}, {"trainers", trainer_files},
          {"quotas", quotas},     {"slurm", slurm}}
          .at(environment("ADVISOR_FUZZ_TARGET"));
  attempt([&] { target({data, size}); });
  return 0;
}
