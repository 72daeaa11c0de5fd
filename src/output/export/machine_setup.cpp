#include "machine_setup.hpp"

#include "advisor/base/shell_words.hpp"
#include "disk.hpp"
#include "job_command.hpp"
#include "pod_room.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace advisor {
namespace {

// It formats only a disk that the cloud calls local and on which blkid finds nothing (its 2). Many
// images and sellers have mounted theirs already, and then the roomiest place is used.
constexpr std::string_view mounting_local_disks = R"x(if ! mountpoint -q /scratch; then
  sudo mkdir -p /scratch
  disks=$(lsblk -dnpo NAME,MODEL | awk '/Instance Storage|nvme_card|NVMe Direct Disk/ {{print $1}}')
  set --
  for disk in $disks; do sudo blkid -p "$disk" >/dev/null || [ $? != 2 ] || set -- "$@" "$disk"; done
  if [ $# -gt 1 ]; then
    command -v mdadm >/dev/null || sudo sh -c 'apt-get -qq update && apt-get -qq install -y mdadm'
    sudo mdadm --create /dev/md/scratch --run --level=0 --raid-devices=$# "$@"
    set -- /dev/md/scratch
  fi
  if [ $# = 1 ]; then
    sudo mkfs.ext4 -qm0 -E nodiscard "$1"
    sudo mount "$1" /scratch
  else
    roomiest=$(df --output=avail,target / /mnt /ephemeral /opt/dlami/nvme $disks 2>/dev/null | awk '$2 != "/dev"' | sort -n | awk 'END {{print $2}}')
    sudo mkdir -p "$roomiest/advisor-scratch"
    sudo mount --bind "$roomiest/advisor-scratch" /scratch
  fi
  sudo chmod 1777 /scratch
  [ "$(df -BG --output=avail /scratch | tr -dc 0-9)" -ge {0:.0f} ] || {{ echo "advisor: the plan needs {0:.0f} GiB of local disk, and /scratch has less" >&2; exit 1; }}
fi
)x";

// The trainers need a newer Python than many images have, and uv fetches one.
constexpr std::string_view installing_with_uv = R"(set -- -r requirements.txt
{}python3 -m pip install -q --upgrade --target ~/advisor-uv uv
~/advisor-uv/bin/uv venv -q --seed --allow-existing --python '>=3.11' ~/advisor-env
~/advisor-uv/bin/uv pip install --python ~/advisor-env "$@"
)";

// The newest PyTorch drops old drivers and GPUs, and trainers then go on with the CPU. Only a
// kernel that runs shows both.
constexpr std::string_view trying_the_gpu =
    R"x([ ! -e ~/advisor-env/bin/torchrun ] || ~/advisor-env/bin/python -c 'import torch; torch.ones(1, device="cuda").add(1).item()' || {
  echo "advisor: the installed PyTorch cannot use this GPU or its driver. Name a build that can in requirements.txt, or export again with --setup or --image" >&2
  exit 1
}
)x";

// With a command of their own, or an image, the user has seen to it.
bool installs_by_itself(const Deployment& job) {
  return job.options().setup.empty() && job.runs_own_command() && !job.has_machine_image();
}

bool has_data_on_local_disk(const Candidate& row) {
  return stores_on(row, StorageKind::local) && !buys_data_disk(row);
}

// Where the price includes the disk, the system may still be on a small one of its own.
bool has_files_on_local_disk(const Candidate& row) {
  return row.checkpoints &&
         (row.checkpoints->disk == CheckpointDisk::local || row.boot_disk_gib == 0);
}

} // namespace

std::string mounting_disks(const Deployment& job, bool is_container) {
  const Candidate& row = job.row();
  const bool in_ram = stores_on(row, StorageKind::ram);
  if (is_container) {
    return in_ram ? "mkdir -p /dev/shm/data\nln -sfn /dev/shm/data /data\n" : "";
  }
  std::string script =
      fmt::format("sudo mount -o remount,size={:.0f}G /dev/shm\n",
                  std::max(shared_memory_gib(row), std::floor(row.ram_gib_per_node / 2)));
  if (has_data_on_local_disk(row) || has_files_on_local_disk(row)) {
    const double files_gib =
        has_files_on_local_disk(row) && row.checkpoints ? row.checkpoints->room_gib : 0;
    const double data_gib = has_data_on_local_disk(row) ? staged_gib(job) / 1.1 : 0;
    script += fmt::format(mounting_local_disks, std::floor(files_gib + data_gib));
  }
  script += "sudo mkdir -p /data\n";
  if (in_ram && row.storage) {
    script +=
        fmt::format("mountpoint -q /data || sudo mount -t tmpfs -o size={:.0f}G tmpfs /data\n",
                    std::ceil(1.1 * row.storage->size_gib));
  } else if (has_data_on_local_disk(row)) {
    script +=
        "mkdir -p /scratch/data\nmountpoint -q /data || sudo mount --bind /scratch/data /data\n";
  }
  return script + "sudo chmod 1777 /data\n";
}

std::string_view work_disk_of(const Deployment& job, bool is_container) {
  return !is_container && has_files_on_local_disk(job.row()) ? "/scratch" : "";
}

std::string installing_software(Deployment& job) {
  if (!installs_by_itself(job)) {
    if (job.options().setup.empty() && !job.has_machine_image() && !job.command().empty()) {
      job.note("nothing installs your software. Give --setup CMD, unless the command does that.");
    }
    return job.options().setup.empty() ? "" : job.options().setup + "\n";
  }
  if (const auto plugins = job.source().own.find("plugins"); plugins != job.source().own.end()) {
    throw InputError(fmt::format("the trainer's file uses {}, which advisor cannot install. Give "
                                 "--setup CMD or an --image that does.",
                                 plugins->second),
                     "setup");
  }
  std::vector<std::string> packages = packages_for(job);
  job.note(
      fmt::format("the machines install the requirements.txt of your folder, {}. Give --setup "
                  "CMD or --image for another way.",
                  packages.empty() ? "and stop if it has none" : "or else " + join(packages, " ")));
  std::ranges::transform(packages, packages.begin(), shell_word);
  const std::string or_else =
      packages.empty() ? ""
                       : fmt::format("[ -f requirements.txt ] || set -- {}\n", join(packages, " "));
  return fmt::format(installing_with_uv, or_else).append(trying_the_gpu);
}

std::string finding_software(const Deployment& job) {
  return installs_by_itself(job) ? "[ ! -d ~/advisor-env ] || . ~/advisor-env/bin/activate\n" : "";
}

} // namespace advisor
