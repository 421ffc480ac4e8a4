/* DMA fusion: which of the runs of bytes that an iteration reads to get with one transfer. The
 * first three methods are those of Shirota et al. */
#pragma once

#include "compiler/scratchpad/machine.h"

enum fusion {
    FUSION_EACH,  /* none */
    FUSION_NEAR,  /* a run joins the one before if the gap is less than twice its length */
    FUSION_WHOLE, /* all */
    FUSION_AUTO,  /* the partition that is cheapest by the machine's table */
    FUSION_COUNT,
};

struct run {
    int64_t offset, bytes;
    int64_t useful; /* of those bytes, after fusion */
};

const char *fusion_name(enum fusion fusion);
/* FUSION_AUTO for NULL. */
enum fusion fusion_named(const char *name);

/* Takes an array of struct run in any order, and gives a new one in which runs are sorted and do
 * not overlap. */
GArray *fusion_apply(const struct machine *machine, enum fusion fusion, const GArray *runs);
double fusion_ns(const struct machine *machine, const GArray *runs);
