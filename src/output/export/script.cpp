#include "machine_setup.hpp"
#include "node_script.hpp"
#include "targets.hpp"

#include <fmt/core.h>

namespace advisor {

std::string machine_script(Deployment& job) {
  const Candidate& row = job.row();
  const bool is_container = rents_containers(row);
  const NodeTerms terms{
      .rendezvous = {"${MASTER_ADDR:?the address of the first node}", "$NODE_RANK"},
      .first_lines =
          (row.nodes > 1 ? ": \"${NODE_RANK:?number the nodes from 0}\"\n" : "NODE_RANK=0\n") +
          finding_software(job),
      .code = parse_place(job.options().code, "--code-from"),
      .data = data_place(job),
      .data_folder = staged_data_folder,
      .work_disk = work_disk_of(job, is_container),
      .runs_setup = false,
      .keeping = {parse_place(job.options().results, "--results"), R"("${ADVISOR_RUN:-run}")"}};
  const std::string setup = mounting_disks(job, is_container) + installing_software(job);
  const std::string script = node_script(job, terms);
  job.note(fmt::format("run it on {} from the folder with your code{}. It rents nothing and gives "
                       "nothing back: the machines are billed until you delete them.",
                       row.nodes > 1 ? "each machine" : "the machine",
                       row.nodes > 1 ? ", with NODE_RANK and MASTER_ADDR set" : ""));
  job.note_rdma("rent them on one fabric, with an image that uses it");
  job.note_helpers();
  if (!terms.work_disk.empty() && !terms.keeping.place.is_somewhere()) {
    job.note(fmt::format("if {0} is on another disk than your folder, the job runs in {0}/work.",
                         terms.work_disk));
  }
  return fmt::format("#!/bin/bash\n{}set -e\n{}set +e\n{}\n",
                     exporting(job.environment(NodeRole::trainer)), setup, script);
}

} // namespace advisor
