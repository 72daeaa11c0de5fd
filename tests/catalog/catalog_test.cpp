#include "advisor/base/error.hpp"
#include "advisor/base/files.hpp"
#include "advisor/base/locations.hpp"
#include "advisor/catalog/lookup.hpp"
#include "catch.hpp"
#include "scratch.hpp"

using namespace advisor;

namespace {

const Catalog& shipped() {
  static const Catalog catalog = load_catalog(data_directory() / "catalogs");
  return catalog;
}

const Instance& machine(const std::string& name) {
  for (const Cloud& cloud : shipped().clouds) {
    for (const Instance& instance : cloud.instances) {
      if (instance.name == name) {
        return instance;
      }
    }
  }
  throw std::logic_error("no " + name);
}

const StorageTier& tier(const std::string& name) {
  for (const Cloud& cloud : shipped().clouds) {
    if (const StorageTier* found = find_tier(cloud, name)) {
      return *found;
    }
  }
  throw std::logic_error("no " + name);
}

} // namespace

TEST_CASE("GPU aliases resolve, and different cards stay apart") {
  const auto id = [](const char* name) { return resolve_gpu(shipped(), name).id; };
  CHECK(id("A10") == "a10");
  CHECK(id("NVIDIA A10G") == "a10g");
  CHECK(id("Tesla T4") == "t4");
  CHECK(id("NVIDIA A100-SXM4-40GB") == "a100-sxm4-40gb");
  CHECK(id("NVIDIA A100 80GB PCIe") == "a100-pcie-80gb");
  CHECK(id("NVIDIA H100 80GB HBM3") == "h100-sxm5-80gb");
  CHECK(id("NVIDIA GeForce RTX 3090") == "rtx3090");
  CHECK(resolve_gpus(shipped(), "a100").size() == 4);
  CHECK(resolve_gpus(shipped(), "a100-80gb").size() == 2);
  CHECK_THROWS_WITH(id("a100"), mentions("ambiguous"));
  CHECK_THROWS_WITH(id("h10O"), mentions("Did you mean h100"));
}

TEST_CASE("each machine has the card that it really has") {
  CHECK(machine("p4d.24xlarge").gpu == "a100-sxm4-40gb");
  CHECK(machine("Standard_NC24ads_A100_v4").gpu == "a100-pcie-80gb");
  CHECK(machine("Standard_NC6s_v3").gpu == "v100-pcie-16gb");
  CHECK(machine("gpu_1x_a100").gpu == "a100-pcie-40gb");
  CHECK(machine("gpu_1x_h100_pcie").gpu == "h100-pcie-80gb");
  CHECK(machine("g4dn.xlarge").cpu.name == "cascade-lake");
  CHECK(machine("g4dn.xlarge").host_to_gpu_gb_s == 6.3);
  CHECK(machine("g5.xlarge").cpu.speed / machine("g6.xlarge").cpu.speed ==
        Approx(0.79).margin(0.02));
  CHECK(machine("g5.xlarge").block_mib_s == Approx(87.5e6 / mib).margin(0.1)); // not its burst
}

TEST_CASE("what cannot be rented or modelled is excluded with its reason") {
  const auto reason = [](const char* name) { return why_excluded(shipped(), machine(name)); };
  CHECK(reason("g5.xlarge").empty());
  CHECK(reason("p3.16xlarge") == "retired");
  CHECK(reason("g6f.xlarge") == "fractional GPU");
  CHECK(reason("g4ad.xlarge") == "GPU not modelled");
  Instance unpriced = machine("g5.xlarge");
  unpriced.offers.clear();
  CHECK(why_excluded(shipped(), unpriced) == "unpriced");
  CHECK(reason("c5.xlarge") == "no GPU");
  CHECK_FALSE(find_offer(machine("a3-highgpu-1g"), "us-central1")->on_demand_usd_h);
}

TEST_CASE("an attached GPU is priced with its host, and only in shapes that are sold") {
  CHECK(must(find_offer(machine("n1-standard-8+1xT4"), "us-central1")->on_demand_usd_h) ==
        Approx(0.38 + 0.35).margin(1e-4));
  CHECK_THROWS(machine("n1-standard-16+1xV100")); // one V100 takes at most 12 vCPUs
}

TEST_CASE("every tier has a price and a finite rate wherever machines are sold") {
  const Instance any{.local_nvme_gib = 1000};
  for (const Cloud& cloud : shipped().clouds) {
    for (const StorageTier& listed : cloud.storage) {
      CAPTURE(listed.name);
      for (const std::string& region : regions_of(cloud)) {
        const StoragePrice* price = price_in(listed, region);
        REQUIRE(price != nullptr);
        REQUIRE((listed.bundled || price->usd_month + price->usd_gib_month > 0));
      }
      const Volume volume = must(provision(listed, any, 50, 0, 0));
      CHECK(std::min(volume.iops, volume.mib_s) < unlimited);
      CHECK(std::min(volume.iops, volume.mib_s) > 0);
    }
  }
  CHECK_FALSE(price_in(tier("ebs-gp3"), "us-east-1")->borrowed);
  CHECK(price_in(tier("ebs-gp3"), "eu-west-1")->borrowed);
}

TEST_CASE("volumes are provisioned within their tier's rules") {
  const Instance any;
  const Volume least = must(provision(tier("ebs-gp3"), any, 100, 0, 0));
  CHECK(std::tuple(least.size_gib, least.iops, least.mib_s) == std::tuple(110.0, 3000.0, 125.0));
  CHECK(must(provision(tier("ebs-gp3"), any, 100, 0, 1000)).iops == 4000);  // 0.25 MiB/s an IOPS
  CHECK(must(provision(tier("ebs-gp3"), any, 1, 20000, 0)).size_gib == 40); // 500 IOPS a GiB
  CHECK(must(provision(tier("pd-balanced"), any, 10, 0, 420)).size_gib == 1000); // 140 + 0.28 a GiB
  CHECK(must(provision(tier("fsx-lustre-scratch-2"), any, 100, 0, 0)).size_gib == 1200);
  CHECK(must(provision(tier("fsx-lustre-scratch-2"), any, 1300, 0, 0)).size_gib == 2400);
  CHECK(must(provision(tier("local-ssd"), machine("g2-standard-8"), 900, 0, 0)).size_gib == 375);
  CHECK_FALSE(provision(tier("instance-nvme"), machine("p3.2xlarge"), 1, 0, 0));
  CHECK_FALSE(provision(tier("hyperdisk-balanced"), machine("g2-standard-8"), 1, 0, 0));
}

TEST_CASE("a zero price in a catalog file is unpriced, not free") {
  const Scratch scratch;
  for (const char* file : {"gpus.json", "cpus.json"}) {
    std::filesystem::copy(data_directory() / "catalogs" / file, scratch.root());
  }
  std::string text = read_file(data_directory() / "catalogs/clouds/lambda.json", 1U << 20U);
  text.replace(text.find("\"any\", 1.29"), 11, "\"any\", 0");
  scratch.write("clouds/lambda.json", text);
  const Catalog catalog = load_catalog(scratch.root());
  for (const Instance& instance : catalog.clouds.front().instances) {
    CHECK((why_excluded(catalog, instance) == "unpriced") == (instance.name == "gpu_1x_a10"));
  }
}
