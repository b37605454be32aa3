/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#include <linux/types.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* The proof that the probes fired. The jobs have one thread. */
__u64 hits;

SEC("uprobe")
int count_hit(void)
{
    hits++;
    return 0;
}
