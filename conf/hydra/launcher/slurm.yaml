# One Slurm job for each run, requeued when it is pre-empted or runs out of time.
# trainer.devices=N gives a run N GPUs. To spread them over machines, also set nodes and tasks_per_node.
defaults:
  - submitit_slurm

timeout_min: 1440
max_num_timeout: 100
tasks_per_node: ${trainer.devices}
gpus_per_node: ${.tasks_per_node}
cpus_per_task: 8
mem_gb: 48
