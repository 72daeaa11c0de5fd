#include "advisor/output/export.hpp"

#include "advisor/base/locations.hpp"
#include "console.hpp"
#include "price_flags.hpp"

namespace advisor::cli {
namespace {

struct ExportArgs {
  Text plan;
  Text target;
  Text name;
  Text cluster;
  Text role;
  Text image;
  Text command;
  Text subnets;
  Text launch_template;
  bool probe = false;
  bool helpers = false;
  Text zone;
  bool internal_ips = false;
  Text results;
  Text data;
  Text code;
  Text setup;
  Texts secrets;
  Text partition;
  Text service_account;
  PriceFlags prices;
  Text path;
};

Exit run_export(const ExportArgs& flags) {
  if (!flags.plan || !flags.target) {
    throw InputError("give a plan and a target: advisor export PLAN --to " +
                     join(export_targets(), "|") + ".");
  }
  const ExportOptions options{flags.name.value_or(""),
                              flags.cluster.value_or(""),
                              flags.role.value_or(""),
                              flags.image.value_or(""),
                              flags.command.value_or(""),
                              split(flags.subnets.value_or(""), ','),
                              flags.launch_template.value_or(""),
                              flags.probe,
                              flags.helpers,
                              flags.zone.value_or(""),
                              flags.internal_ips,
                              flags.results.value_or(""),
                              flags.data.value_or(""),
                              flags.code.value_or(""),
                              flags.setup.value_or(""),
                              flags.secrets.empty() ? Texts() : items_of(flags.secrets, "--secret"),
                              flags.partition.value_or(""),
                              flags.service_account.value_or("")};
  const Exported result =
      export_plan(load_plan(*flags.plan), *flags.target, options, load_priced_catalog(flags.prices),
                  load_calibration(data_directory() / "profiles"));
  print_result(flags.path, result.text);
  for (const std::string& note : result.notes) {
    print_status("advisor: note: " + note + "\n");
  }
  return Exit::done;
}

} // namespace

Command export_command() {
  const auto flags = std::make_shared<ExportArgs>();
  return {
      "export",
      "A plan's recommendation, for something that provisions it",
      {"export plan.json --to skypilot --data-from s3://my-bucket/photos -o task.yaml",
       "export plan.json --to slurm --command 'python train.py' -o job.sh",
       "export plan.json --to karpenter --cluster prod --role KarpenterNodeRole"},
      {{"Export",
        {{"plan", "PLAN", "From `recommend -o plan.json`", &flags->plan},
         {"--to", "TARGET", join(export_targets(), ", "), &flags->target},
         output_flag(flags->path)}},
       {"The job",
        {{"--command", "CMD", "What trains the model; default: what the plan was made from",
          &flags->command},
         {"--data-from", "URL|none", "The bucket or /folder to stage the data from", &flags->data},
         {"--results", "URL|none", "The bucket for what the job writes; skypilot can make one",
          &flags->results},
         {"--code-from", "URL|none", "A bucket's folder to copy into the job's working folder",
          &flags->code},
         {"--setup", "CMD", "What installs the job's software", &flags->setup},
         {"--secret", "NAME", "A variable to pass on, such as HF_TOKEN", &flags->secrets},
         {"--image", "IMAGE", "A container image; for skypilot and ray, a machine image",
          &flags->image}}},
       {"Names that only you know; a target ignores those that it does not need",
        {{"--name", "NAME", "For what is created; default: train-MODEL", &flags->name},
         {"--cluster", "NAME", "Your EKS cluster; for ray on Azure, the resource group",
          &flags->cluster},
         {"--role", "NAME", "The IAM role of your nodes; for sagemaker, its ARN", &flags->role},
         {"--service-account", "NAME", "kubernetes: the account that may reach your buckets",
          &flags->service_account},
         {"--partition", "NAME", "slurm: default: the plan's", &flags->partition},
         {"--subnets", "LIST", "Comma-separated ids", &flags->subnets},
         {"--launch-template", "NAME[:VERSION]", "Its name or id", &flags->launch_template}}},
       {"Machines",
        {{"--zone", "ZONE",
          "For every machine; default: one of the region's, if there are several machines",
          &flags->zone},
         {"--probe", "", "skypilot: profile the top candidates in place of training",
          &flags->probe},
         {"--helpers", "", "aws-asg: the helpers' group in place of the GPUs'", &flags->helpers},
         {"--internal-ips", "",
          "skypilot: your config sets aws.use_internal_ips, so all of EFA is used",
          &flags->internal_ips}}},
       describe(flags->prices, PriceAge::unchecked)},
      [flags] { return run_export(*flags); }};
}

} // namespace advisor::cli
