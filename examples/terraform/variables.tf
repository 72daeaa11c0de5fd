# What `advisor export PLAN --to terraform -o advisor.auto.tfvars.json` sets. Copy it into your module.
variable "advisor" {
  nullable = false
  type = object({
    cloud                   = string
    region                  = string
    instance_type           = string
    fallback_instance_types = list(string)
    node_count              = number
    spot                    = bool
    gpu                     = string
    gpus_per_node           = number
    rdma                    = bool
    loader_workers          = number # on each node
    shared_memory_gib       = number
    boot_disk_gib           = number

    # Put every machine in this zone: traffic between zones is billed. Null where any will do.
    zone = string

    # The second is null unless more GPUs raised the batch, and the learning rate needs retuning.
    global_batch             = number
    global_batch_raised_from = number

    # Null for a job that reads nothing. Of kind block, each node has its own; of kind file or
    # object, all share one; local and ram are part of the node.
    disk = object({
      type             = string
      kind             = string
      size_gib         = number
      iops             = number
      throughput_mibps = number
    })

    # Null without CPU-only helpers.
    remote = object({
      instance_type  = string
      node_count     = number
      loader_workers = number
    })
  })
}
