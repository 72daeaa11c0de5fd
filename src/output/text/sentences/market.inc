{"sold-out", "sold out on {date}"},
{"marketplace-host",
 "{instance} is a third party's machine: its owner can read your data, its hardware varies, and it "
 "can go away."},
{"amd-gpu", "{gpu} needs ROCm builds of your software, and few published runs check its rate."},
{"placement-needs-nvidia", "{placement} is modelled only on NVIDIA's GPUs; use --placement cpu"},
{"nodes-not-joined",
 "no more than {most:#machine} of {instance} can be joined in one job; use fewer --nodes"},
{"runs-too-long",
 "it could take {hours:hours}, and {is_market:?a run in the {market} market|a job in its partition} "
 "ends after {longest:hours}; use more GPUs, or split it into runs that resume from a checkpoint"},
{"terms",
 "{most_wait:?a wait of {least_wait:?{least_wait:hours} to|up to} {most_wait:hours}|no wait}"
 "{days:?, {days:#day} paid in advance for the slow end of the range}"
 "{longest:?, and at most {longest:hours} in one run}"},
{"assumed-price-drift", "the price may have moved by {share:percent} since {date}"},
{"assumed-sustained-use",
 "{share:percent} off for sustained use, as the mean over the days on which it could start"},
{"assumed-billing-unit", "billing in units of {hours:hours} (not published)"},
{"change-amd", "an AMD GPU, which needs ROCm builds of your software"},
{"change-marketplace", "a third party's machine, whose owner can read your data"},
{"change-flex", "queueing for flex-start machines"},
{"change-block", "booking the machines beforehand"},
{"change-quota", "a larger quota"},
{"ask-for-quota", "ask for {value:number} of {title}{region:? in {region}}{is_listed:?|, which your files do not show}"},
{"none-in-quota", "your quota has no room for any machine that passes the filters"},
{"too-many-gpus",
 "every machine that passes the filters has over {most:#GPU}{trials:? for all the trials}; raise "
 "--max-gpus"},
{"quota-unlisted",
 "no quota file shows {name}, so check that you have {needed:number} of it."},
{"pattern-matches-nothing",
 "no instance matches '{pattern}'. `advisor catalog list` shows what there is."},
{"cloud-replaced",
 "the {name} of {file} stands in for the one that ships. Rename yours to search both."},
{"not-four-shares", "must hold four shares, one for each quarter of a month"},
{"below-other-sellers", "{percent:.0f}% below any other seller"},
{"above-other-sellers", "{percent:.0f}% above any other seller"},
{"not-a-quota-file",
 "{file} holds no quotas. Give what `aws service-quotas list-service-quotas --service-code ec2 "
 "--output json`, `gcloud compute regions describe REGION` or `az vm list-usage -l REGION` prints."},
{"no-machine-quota",
 "none of the quotas in {file} limits a machine of the catalog. Give the whole listing, which on "
 "AWS is that of --service-code ec2."},
{"not-a-quota-amount", "must be a number"},
{"quota-yaml-too-large", "{file} is too large or too deep to read as YAML. Have it printed as JSON."},
{"quota-region-unknown",
 "{file} names no region{possible:?, and could be of {possible:or}|, so it is taken to be of "
 "{region}}. Put its region in the file's name."},
{"quotas-disagree",
 "{file} gives {name}{region:? in {region}} another value than an earlier row or file does. Give "
 "one listing for each region, with the region in the name of Azure's."},
{"not-a-slurm-listing",
 "this is no listing of Slurm's nodes. Give what `scontrol show nodes` prints."},
{"sinfo-lacks-column",
 "it has no {column} column. Give what `scontrol show nodes` or `sinfo -h --Node -o "
 "\"%N|%t|%G|%c|%m|%P\"` prints."},
{"bad-slurm-value",
 "'{text}' cannot be read as {field}. Give the whole of what `scontrol show nodes` prints."},
{"too-many-slurm-nodes", "it is past the limit of {most:number} nodes."},
{"too-many-node-kinds",
 "the cluster is past the limit of {most:number} kinds of node. List fewer partitions."},
{"slurm-gpu-unknown",
 "the GPUs of {names:and} are left out, since the name tells no model. Give --slurm-gpu "
 "{first}=ID, with an id from `advisor catalog list gpus`."},
{"slurm-slices", "slices of a GPU are not modelled, so {names:and} are left out."},
{"slurm-gpu-guessed",
 "the cluster's {name} is taken to be {gpu}, the least that it can mean. --slurm-gpu {name}=ID says "
 "which it is."},
{"slurm-without-gpus",
 "{nodes:?none of the cluster's {nodes:#node} is up|the files list no node} with a GPU that can be "
 "modelled{why:?: {why}|. Give "
 "what `scontrol show nodes` prints.}"},
{"too-many-trials",
 "it could run one trial in time, but has too few GPUs for all {trials:number} of them"},
{"nearest-on-cluster",
 "the nearest, {nodes:#node} of the partition {partition} with {gpus} x {gpu} and "
 "{cpus:#CPU}{several:? each}, {why}{enough_nodes:?; with --max-nodes {enough_nodes}, the job meets "
 "its target unchanged}"},
{"slurm-time-cut",
 "the partition {partition} ends a job after {limit:hours}, which is little over the {slow:hours} "
 "that this one could take. --time is cut to that limit, so save checkpoints to resume from."},
{"slurm-limits-unknown",
 "the partitions' limits are not known. Add what `scontrol show partitions -o` prints, with a "
 "second --slurm."},
{"taken-as-slow-file-system", "not listed: those of the slowest shared file system that a cloud sells"},
